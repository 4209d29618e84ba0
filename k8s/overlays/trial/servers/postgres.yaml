apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: { app.kubernetes.io/name: postgres }
  template:
    metadata:
      labels: { app.kubernetes.io/name: postgres }
    spec:
      serviceAccountName: postgres
      containers:
        - name: postgres
          image: docker.io/library/postgres:17-bookworm
          env:
            - { name: POSTGRES_USER, value: endoparse }
            - name: POSTGRES_PASSWORD
              valueFrom: { secretKeyRef: { name: endoparse, key: database-password } }
            # Use a subfolder. PostgreSQL must own its data folder, and root owns the volume's root.
            - { name: PGDATA, value: /var/lib/postgresql/data/endoparse }
          ports: [{ name: postgres, containerPort: 5432 }]
          readinessProbe:
            exec: { command: [pg_isready, --host=127.0.0.1, --username=endoparse] }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql/data }
            - { name: tmp, mountPath: /tmp }
            - { name: sockets, mountPath: /var/run/postgresql }
      volumes:
        - { name: sockets, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: postgres }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: postgres }
  ports: [{ name: postgres, port: 5432 }]
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: postgres } }
