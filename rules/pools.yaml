# The GPUs belong to the ML teams. Batch may use them while they are idle.
apiVersion: kubectl-pool/v1
kind: Pool
metadata:
  name: gpu
spec:
  precedence: 10
  nodes:
    labelSelector:
      matchLabels: {accelerator: a100}
  pods:
    - namespaces: [ml-*]
  lendTo: [batch]
  borrowFrom: []
  order: training
---
# Batch work can wait, and can run wherever it is let in.
apiVersion: kubectl-pool/v1
kind: Pool
metadata:
  name: batch
spec:
  precedence: 5
  nodes:
    labelSelector:
      matchLabels: {node-group: batch}
  pods:
    - namespaces: [analytics]
    - labelSelector:
        matchLabels: {example.com/class: batch}
---
# What serves customers keeps to its own nodes.
apiVersion: kubectl-pool/v1
kind: Pool
metadata:
  name: general
spec:
  nodes:
    labelSelector:
      matchLabels: {node-group: general}
  pods:
    - namespaces: [shop]
  borrowFrom: []
