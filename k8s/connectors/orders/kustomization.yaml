# Takes HL7 v2 orders from senders that hold a client certificate.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endoparse
resources:
  - orders.yaml
  - network.yaml
components:
  - ../common
configMapGenerator:
  - name: orders-site
    files: [site.toml]
