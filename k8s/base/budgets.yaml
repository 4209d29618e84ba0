# Draining a node evicts one pod of each Deployment at a time. With a single replica, work pauses
# meanwhile but nothing is lost.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: gateway }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/name: gateway } } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: ingest }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/name: ingest } } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: embedding }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/name: embedding } } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: temporal }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/name: temporal } } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: report }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/name: report } } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: triton }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/name: triton } } }
