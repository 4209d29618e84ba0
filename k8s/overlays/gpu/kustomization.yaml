# Production: your own Kafka, PostgreSQL and S3, TLS on every link, Triton on GPUs, and KEDA.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endoparse
resources:
  - ../../base
  - egress.yaml
  - scaling.yaml
  # Uncomment the connectors that you need.
  # - ../../connectors/watch
  # - ../../connectors/receive
  # - ../../connectors/orders
# Uncomment this to reach S3 with a cloud identity instead of keys.
# components: [cloud-identity]
images:
  - { name: endoparse, newName: registry.example.org/endoparse, newTag: 0.5.1 }
# KEDA sets the other Deployments' replicas. A number here would override it at each apply.
replicas:
  - { name: gateway, count: 2 }
  - { name: report, count: 2 }
  - { name: triton, count: 2 }
configMapGenerator:
  - name: settings
    behavior: merge
    envs: [settings.env]
  - name: tensorrt
    files: [tensorrt_repository.py]
patches:
  - target: { kind: Deployment }
    path: patches/spread.yaml
  - target: { kind: Deployment|Job, name: gateway|ingest|embedding|temporal|report|migrate }
    path: patches/tls.yaml
  - target: { kind: Deployment|Job, name: ingest|embedding|temporal|report|migrate }
    path: patches/kafka.yaml
  - target: { kind: Deployment, name: watch|receive|orders }
    path: patches/connectors.yaml
  - path: patches/gateway.yaml
  - path: patches/ingest.yaml
  - path: patches/triton.yaml
  - target: { kind: Deployment, name: triton }
    path: patches/triton-tls.yaml
