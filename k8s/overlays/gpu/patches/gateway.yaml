# The certificate that clients see, on REST and gRPC alike.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  template:
    spec:
      containers:
        - name: endoparse
          env:
            - { name: ENDOPARSE_TLS_CERT_FILE, value: /tls/gateway/tls.crt }
            - { name: ENDOPARSE_TLS_KEY_FILE, value: /tls/gateway/tls.key }
          volumeMounts:
            - { name: gateway-tls, mountPath: /tls/gateway }
      volumes:
        - { name: gateway-tls, secret: { secretName: gateway-tls } }
