apiVersion: v1
kind: Service
metadata: { name: gateway }
spec:
  selector: { app.kubernetes.io/name: gateway }
  ports:
    - { name: http, port: 8080 }
    - { name: grpc, port: 50051 }
---
# The other Services are headless. gRPC keeps its connection open, so a virtual IP would send all of
# a client's calls to one pod. Given every pod's address, a client uses the pods in turn.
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
