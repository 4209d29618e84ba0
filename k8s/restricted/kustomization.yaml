# Gives every pod the restricted Pod Security standard, a read-only root and its own /tmp.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Deployment|StatefulSet|Job }
    path: pod.yaml
  - target: { kind: Deployment|StatefulSet|Job }
    path: container.yaml
