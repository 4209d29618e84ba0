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
            # Put your own role and token service here.
            - { name: AWS_ROLE_ARN, value: "arn:aws:iam::111122223333:role/endoparse-ingest" }
            - { name: AWS_ENDPOINT_URL_STS, value: "https://sts.example.org" }
            - { name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /identity/token }
          volumeMounts:
            - { name: identity, mountPath: /identity, readOnly: true }
      volumes:
        # The kubelet renews this token. Its audience makes it useless at the Kubernetes API.
        - name: identity
          projected:
            sources:
              - serviceAccountToken: { audience: sts.amazonaws.com, path: token }
