apiVersion: apps/v1
kind: Deployment
metadata:
  name: watch
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: watch }
  template:
    metadata:
      labels: { app.kubernetes.io/name: watch }
    spec:
      serviceAccountName: watch
      containers:
        - name: endoparse
          args:
            - watch
            - /watched
            - --server=$(SERVER_URL)
            - --state-dir=/data
            - --health-address=0.0.0.0:8081
          env:
            - name: ENDOPARSE_TOKEN
              valueFrom: { secretKeyRef: { name: connectors, key: watch-token } }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: watched, mountPath: /watched, readOnly: true }
      volumes:
        - { name: state, persistentVolumeClaim: { claimName: watch-state } }
        # Without readOnly, the kubelet could change the group of the recorder's files.
        - { name: watched, persistentVolumeClaim: { claimName: watched, readOnly: true } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: watch } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: watch-state }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 50Gi } }
