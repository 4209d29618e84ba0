# Only ingest has access to the recordings. Remove these keys if its service account has a cloud
# identity.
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
            # Decoding video is most of the services' CPU work.
            requests: { cpu: "2" }
