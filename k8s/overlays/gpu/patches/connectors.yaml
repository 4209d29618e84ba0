# A connector checks the gateway's certificate. It does not get the internal one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: endoparse
          env:
            - { name: ENDOPARSE_SERVER_CA_FILE, value: /tls/authorities/gateway.crt }
          volumeMounts:
            - { name: authorities, mountPath: /tls/authorities }
      volumes:
        - { name: authorities, secret: { secretName: authorities } }
