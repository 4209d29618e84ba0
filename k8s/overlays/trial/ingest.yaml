apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  # The volume attaches to one node at a time, so the old pod must stop before the new one starts.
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
