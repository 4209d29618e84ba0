apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kafka.yaml
  - postgres.yaml
  - network.yaml
components:
  - ../../../restricted
configMapGenerator:
  - name: kafka
    files: [kafka.properties, start-kafka]
