# These accounts have no rights in Kubernetes. They exist so that each service can be given its own
# cloud or service mesh identity.
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: gateway } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: ingest } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: embedding } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: temporal } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: report } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: triton } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: migrate } }
