# Put your own addresses here. 192.0.2.0/24 is reserved for examples, and is not routed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-kafka }
spec:
  podSelector:
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [ingest, embedding, temporal, report, migrate]
  policyTypes: [Egress]
  egress:
    - { to: [{ ipBlock: { cidr: 192.0.2.0/28 } }], ports: [{ port: 9093 }] }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-postgres }
spec:
  podSelector:
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [ingest, temporal, report, migrate]
  policyTypes: [Egress]
  egress:
    - { to: [{ ipBlock: { cidr: 192.0.2.16/32 } }], ports: [{ port: 5432 }] }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-s3 }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: ingest } }
  policyTypes: [Egress]
  egress:
    - { to: [{ ipBlock: { cidr: 192.0.2.17/32 } }], ports: [{ port: 443 }] }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-identity-provider }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: gateway } }
  policyTypes: [Egress]
  egress:
    - { to: [{ ipBlock: { cidr: 192.0.2.18/32 } }], ports: [{ port: 443 }] }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-destinations }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: report } }
  policyTypes: [Egress]
  egress:
    # One rule for each destination in ENDOPARSE_DESTINATIONS. Remove those that you do not use.
    # An interface engine, over MLLP.
    - { to: [{ ipBlock: { cidr: 192.0.2.19/32 } }], ports: [{ port: 2575 }] }
    # A PACS.
    - { to: [{ ipBlock: { cidr: 192.0.2.30/32 } }], ports: [{ port: 11112 }] }
    # A FHIR server or a webhook.
    - { to: [{ ipBlock: { cidr: 192.0.2.31/32 } }], ports: [{ port: 443 }] }
    # The token server of a FHIR destination that uses OAuth.
    - { to: [{ ipBlock: { cidr: 192.0.2.32/32 } }], ports: [{ port: 443 }] }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: to-rtsp-sources }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: ingest } }
  policyTypes: [Egress]
  egress:
    - { to: [{ ipBlock: { cidr: 192.0.2.128/25 } }], ports: [{ port: 554 }] }
