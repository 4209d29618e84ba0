# Deny all incoming traffic that the policies below do not allow. Pods may connect only to each
# other and to DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: closed }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to: [{ podSelector: {} }]
    - to:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } }
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-gateway }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: gateway } }
  ingress:
    - ports: [{ port: http }, { port: grpc }]
      from:
        - namespaceSelector: { matchLabels: { endoparse/client: "true" } }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-ingest }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: ingest } }
  ingress:
    - ports: [{ port: grpc }]
      from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/name
                operator: In
                values: [gateway, report]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-temporal }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: temporal } }
  ingress:
    - ports: [{ port: grpc }]
      from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/name
                operator: In
                values: [ingest, report]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-report }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: report } }
  ingress:
    - ports: [{ port: grpc }]
      from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/name
                operator: In
                values: [gateway, ingest, embedding, temporal]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-triton }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: triton } }
  ingress:
    - ports: [{ port: grpc }]
      from:
        - podSelector: { matchLabels: { app.kubernetes.io/name: embedding } }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-metrics }
spec:
  podSelector: {}
  ingress:
    - ports: [{ port: metrics }]
      from:
        - namespaceSelector: { matchLabels: { endoparse/monitoring: "true" } }
