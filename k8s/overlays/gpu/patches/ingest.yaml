# Only ingest has access to the recordings. The keys are optional because ../cloud-identity needs none.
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
              valueFrom:
                secretKeyRef: { name: endoparse, key: s3-access-key-id, optional: true }
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: { name: endoparse, key: s3-secret-access-key, optional: true }
          resources:
            # Decoding video is most of the services' CPU work.
            requests: { cpu: "2" }
