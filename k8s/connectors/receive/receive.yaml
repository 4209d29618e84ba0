apiVersion: apps/v1
kind: Deployment
metadata:
  name: receive
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: receive }
  template:
    metadata:
      labels: { app.kubernetes.io/name: receive }
    spec:
      serviceAccountName: receive
      containers:
        - name: endoparse
          args:
            - receive
            - --server=$(SERVER_URL)
            - --state-dir=/data
            - --health-address=0.0.0.0:8081
            - --host=0.0.0.0
            - --port=11112
            - --tls-cert=/tls/listener/tls.crt
            - --tls-key=/tls/listener/tls.key
            - --tls-client-ca=/tls/listener/ca.crt
          env:
            - name: ENDOPARSE_TOKEN
              valueFrom: { secretKeyRef: { name: connectors, key: receive-token } }
          ports:
            - { name: dicom, containerPort: 11112 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: listener-tls, mountPath: /tls/listener }
      volumes:
        - { name: state, persistentVolumeClaim: { claimName: receive-state } }
        - { name: listener-tls, secret: { secretName: receive-tls } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: receive } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: receive-state }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 50Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: receive }
spec:
  selector: { app.kubernetes.io/name: receive }
  ports: [{ name: dicom, port: 11112 }]
