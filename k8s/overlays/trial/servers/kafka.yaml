apiVersion: apps/v1
kind: StatefulSet
metadata: { name: kafka }
spec:
  serviceName: kafka
  selector: { matchLabels: { app.kubernetes.io/name: kafka } }
  template:
    metadata: { labels: { app.kubernetes.io/name: kafka } }
    spec:
      serviceAccountName: kafka
      containers:
        - name: kafka
          image: docker.io/apache/kafka:4.1.1
          command: [sh, /config/start-kafka]
          ports: [{ name: kafka, containerPort: 9092 }]
          readinessProbe: { tcpSocket: { port: kafka } }
          resources:
            requests: { cpu: 250m, memory: 1536Mi }
            limits: { memory: 2Gi }
          volumeMounts:
            - { name: config, mountPath: /config }
            - { name: data, mountPath: /var/lib/kafka/data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: kafka } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 50Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: kafka }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: kafka }
  ports: [{ name: kafka, port: 9092 }]
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: kafka } }
