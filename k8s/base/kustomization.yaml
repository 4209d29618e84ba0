# The five services and Triton. An overlay adds Kafka, PostgreSQL and storage, or their addresses.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endoparse
resources:
  - namespace.yaml
  - gateway.yaml
  - ingest.yaml
  - embedding.yaml
  - temporal.yaml
  - report.yaml
  - triton.yaml
  - migrate.yaml
  - accounts.yaml
  - services.yaml
  - budgets.yaml
  - network.yaml
components:
  - ../restricted
configMapGenerator:
  - name: settings
    envs: [settings.env]
patches:
  - target: { kind: Deployment, name: gateway|ingest|embedding|temporal|report }
    path: every-service.yaml
