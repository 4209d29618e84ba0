apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gateway }
    spec:
      serviceAccountName: gateway
      containers:
        - name: endoparse
          args: [service, gateway]
          env:
            - name: ENDOPARSE_ADMIN_KEY
              valueFrom: { secretKeyRef: { name: endoparse, key: admin-key } }
          ports:
            - { name: http, containerPort: 8080 }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
