apiVersion: apps/v1
kind: Deployment
metadata:
  name: report
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: report }
  template:
    metadata:
      labels: { app.kubernetes.io/name: report }
    spec:
      serviceAccountName: report
      containers:
        - name: endoparse
          args: [service, report]
          env:
            - name: PGPASSWORD
              valueFrom: { secretKeyRef: { name: endoparse, key: database-password } }
            - name: ENDOPARSE_DESTINATIONS
              valueFrom: { secretKeyRef: { name: endoparse, key: destinations, optional: true } }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
