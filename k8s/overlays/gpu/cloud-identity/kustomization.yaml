# Ingest exchanges a token of its service account for temporary S3 keys, at a token service (STS).
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - egress.yaml
patches:
  - path: ingest.yaml
