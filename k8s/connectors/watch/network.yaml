apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: watch-to-gateway }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: gateway } }
  ingress:
    - ports: [{ port: http }]
      from:
        - podSelector: { matchLabels: { app.kubernetes.io/name: watch } }
