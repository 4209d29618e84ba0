# Limit who can connect, because this Kafka needs no password and its topics hold frames.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-kafka }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: kafka } }
  ingress:
    - ports: [{ port: kafka }]
      from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/name
                operator: In
                values: [ingest, embedding, temporal, report, migrate]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-postgres }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: postgres } }
  ingress:
    - ports: [{ port: postgres }]
      from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/name
                operator: In
                values: [ingest, temporal, report, migrate]
