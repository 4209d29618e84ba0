apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  # The volume is on one node at a time, so a new pod could not start beside the old one.
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  template:
    spec:
      containers:
        - name: endoparse
          volumeMounts:
            - { name: recordings, mountPath: /data }
      volumes:
        - name: recordings
          persistentVolumeClaim: { claimName: recordings }
