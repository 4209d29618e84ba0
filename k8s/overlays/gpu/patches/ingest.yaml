# Only ingest can read recordings. With a cloud identity on its service account, drop these keys.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  template:
    spec:
      containers:
        - name: endoparse
          env:
            - name: AWS_ACCESS_KEY_ID
              valueFrom: { secretKeyRef: { name: endoparse, key: s3-access-key-id } }
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: { secretKeyRef: { name: endoparse, key: s3-secret-access-key } }
          resources:
            # Decoding is the larger part of the work.
            requests: { cpu: "2" }
