apiVersion: apps/v1
kind: Deployment
metadata:
  name: embedding
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: embedding }
  template:
    metadata:
      labels: { app.kubernetes.io/name: embedding }
    spec:
      serviceAccountName: embedding
      containers:
        - name: endoparse
          args: [service, embedding]
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            # Sending an encoder to Triton takes about three times its size, which is up to 512 MiB.
            limits: { memory: 2Gi }
