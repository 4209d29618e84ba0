apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: receive-to-gateway }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: gateway } }
  ingress:
    - ports: [{ port: http }]
      from:
        - podSelector: { matchLabels: { app.kubernetes.io/name: receive } }
---
# Put your senders' addresses here. 192.0.2.0/24 is reserved for examples, and is not routed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-receive }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: receive } }
  ingress:
    - ports: [{ port: dicom }]
      from:
        - ipBlock: { cidr: 192.0.2.64/26 }
