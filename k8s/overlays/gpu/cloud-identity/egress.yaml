# Put the token service's addresses here, such as those of its VPC endpoint.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-sts }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: ingest } }
  policyTypes: [Egress]
  egress:
    - { to: [{ ipBlock: { cidr: 192.0.2.21/32 } }], ports: [{ port: 443 }] }
