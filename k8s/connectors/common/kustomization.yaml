# What the connectors share. Each is a client of the gateway, and holds no service's secret.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../restricted
patches:
  - target: { kind: Deployment }
    path: deployment.yaml
