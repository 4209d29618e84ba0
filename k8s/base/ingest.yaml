apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: ingest }
  template:
    metadata:
      labels: { app.kubernetes.io/name: ingest }
    spec:
      serviceAccountName: ingest
      containers:
        - name: endoparse
          args: [service, ingest]
          env:
            - name: PGPASSWORD
              valueFrom: { secretKeyRef: { name: endoparse, key: database-password } }
            - name: ENDOPARSE_RTSP_SOURCES
              valueFrom: { secretKeyRef: { name: endoparse, key: rtsp-sources, optional: true } }
          resources:
            # Ingest writes a video to /tmp before serving it as a download.
            requests: { cpu: "1", memory: 1Gi, ephemeral-storage: 5Gi }
            limits: { memory: 3Gi }
