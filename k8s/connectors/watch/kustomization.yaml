# Uploads the recordings that appear on the volume of the claim `watched`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endoparse
resources:
  - watch.yaml
  - network.yaml
components:
  - ../common
