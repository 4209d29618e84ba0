apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: orders }
  template:
    metadata:
      labels: { app.kubernetes.io/name: orders }
    spec:
      serviceAccountName: orders
      containers:
        - name: endoparse
          args:
            - orders
            - --server=$(SERVER_URL)
            - --state-dir=/data
            - --health-address=0.0.0.0:8081
            - --host=0.0.0.0
            - --port=2575
            - --tls-cert=/tls/listener/tls.crt
            - --tls-key=/tls/listener/tls.key
            - --tls-client-ca=/tls/listener/ca.crt
            - --site=/site/site.toml
          env:
            - name: ENDOPARSE_TOKEN
              valueFrom: { secretKeyRef: { name: connectors, key: orders-token } }
          ports:
            - { name: mllp, containerPort: 2575 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 512Mi }
          volumeMounts:
            - { name: listener-tls, mountPath: /tls/listener }
            - { name: site, mountPath: /site }
      volumes:
        - { name: state, persistentVolumeClaim: { claimName: orders-state } }
        - { name: listener-tls, secret: { secretName: orders-tls } }
        - { name: site, configMap: { name: orders-site } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: orders } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: orders-state }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 1Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: orders }
spec:
  selector: { app.kubernetes.io/name: orders }
  ports: [{ name: mllp, port: 2575 }]
