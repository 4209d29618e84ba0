# Puts a service's replicas on different nodes, if there are enough nodes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchExpressions: [{ key: pod-template-hash, operator: Exists }] }
          matchLabelKeys: [app.kubernetes.io/name]
