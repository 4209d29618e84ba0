apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: orders-to-gateway }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: gateway } }
  ingress:
    - ports: [{ port: http }]
      from:
        - podSelector: { matchLabels: { app.kubernetes.io/name: orders } }
---
# Put your senders' addresses here. 192.0.2.0/24 is reserved for examples, and is not routed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-orders }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: orders } }
  ingress:
    - ports: [{ port: mllp }]
      from:
        - ipBlock: { cidr: 192.0.2.19/32 }
---
# Put the worklist's address here, if site.toml names one.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-worklist }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: orders } }
  policyTypes: [Egress]
  egress:
    - { to: [{ ipBlock: { cidr: 192.0.2.20/32 } }], ports: [{ port: 104 }] }
