apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: recordings
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 50Gi } }
