# Research owns the H100s. The teams of the A100s may use them while they are idle.
apiVersion: kubectl-pool/v1
kind: Pool
metadata:
  name: h100
spec:
  nodes:
    labelSelector:
      matchLabels: {cloud.google.com/gke-nodepool: h100}
  pods:
    - namespaces: [research]
  lendTo: [a100]
---
apiVersion: kubectl-pool/v1
kind: Pool
metadata:
  name: a100
spec:
  nodes:
    labelSelector:
      matchLabels: {cloud.google.com/gke-nodepool: a100}
  pods:
    - namespaces: [vision, speech]
---
apiVersion: kubectl-pool/v1
kind: Pool
metadata:
  name: batch
spec:
  nodes:
    labelSelector:
      matchLabels: {cloud.google.com/gke-nodepool: batch}
  pods:
    - namespaces: [analytics]
---
apiVersion: kubectl-pool/v1
kind: Pool
metadata:
  name: general
spec:
  nodes:
    labelSelector:
      matchLabels: {cloud.google.com/gke-nodepool: general}
  pods:
    - namespaces: [shop]
