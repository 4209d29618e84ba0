# Takes DICOM from senders that hold a client certificate.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endoparse
resources:
  - receive.yaml
  - network.yaml
components:
  - ../common
