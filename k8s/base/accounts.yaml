# None has any right in Kubernetes. Each is there to be given a cloud or mesh identity of its own.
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
