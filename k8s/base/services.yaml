apiVersion: v1
kind: Service
metadata: { name: gateway }
spec:
  selector: { app.kubernetes.io/name: gateway }
  ports:
    - { name: http, port: 8080 }
    - { name: grpc, port: 50051 }
---
# The others are headless. gRPC keeps a connection open, so a virtual address would send all of a
# caller's calls to one pod; given every pod's address, it takes them in turn.
apiVersion: v1
kind: Service
metadata: { name: ingest }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: ingest }
  ports: [{ name: grpc, port: 50051 }]
---
apiVersion: v1
kind: Service
metadata: { name: temporal }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: temporal }
  ports: [{ name: grpc, port: 50051 }]
---
apiVersion: v1
kind: Service
metadata: { name: report }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: report }
  ports: [{ name: grpc, port: 50051 }]
---
apiVersion: v1
kind: Service
metadata: { name: triton }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: triton }
  ports: [{ name: grpc, port: 8001 }]
