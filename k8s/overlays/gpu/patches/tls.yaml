# Mounts the certificate for calls within the namespace, and the CAs of the servers outside it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: endoparse
          volumeMounts:
            - { name: internal-tls, mountPath: /tls/internal }
            - { name: authorities, mountPath: /tls/authorities }
      volumes:
        - { name: internal-tls, secret: { secretName: internal-tls } }
        - { name: authorities, secret: { secretName: authorities } }
