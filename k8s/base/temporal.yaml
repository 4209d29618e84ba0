apiVersion: apps/v1
kind: Deployment
metadata:
  name: temporal
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: temporal }
  template:
    metadata:
      labels: { app.kubernetes.io/name: temporal }
    spec:
      serviceAccountName: temporal
      containers:
        - name: endoparse
          args: [service, temporal]
          env:
            - name: PGPASSWORD
              valueFrom: { secretKeyRef: { name: endoparse, key: database-password } }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
