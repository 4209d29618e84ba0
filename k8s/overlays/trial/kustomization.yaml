# One replica of everything, on CPUs. Traffic between pods is not encrypted: use no patient's data.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endoparse
resources:
  - ../../base
  - servers
  - recordings.yaml
  # Uncomment the connectors that you need.
  # - ../../connectors/watch
  # - ../../connectors/receive
  # - ../../connectors/orders
images:
  - { name: endoparse, newName: registry.example.org/endoparse, newTag: 0.5.1 }
configMapGenerator:
  - name: settings
    behavior: merge
    envs: [settings.env]
patches:
  - path: ingest.yaml
