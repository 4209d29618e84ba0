# Brings the tables up to date and creates the topics.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  # A Job is immutable, so the finished one must be deleted before the next release is applied.
  ttlSecondsAfterFinished: 120
  template:
    metadata:
      labels: { app.kubernetes.io/name: migrate }
    spec:
      serviceAccountName: migrate
      restartPolicy: Never
      containers:
        - name: endoparse
          image: endoparse
          args: [migrate]
          envFrom:
            - configMapRef: { name: settings }
          env:
            - name: PGPASSWORD
              valueFrom: { secretKeyRef: { name: endoparse, key: database-password } }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
