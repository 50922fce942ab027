apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: a}
spec:
  nodes: {labelSelector: {matchLabels: {pool: a}}}
  pods: [{all: true}]
  queue:
    resources: [nvidia.com/gpu]
    order: fair
    halfLife: 12h
    maxReservation: 90m
    topology: [example.com/rack]
---
apiVersion: kubectl-pool/v1
kind: PodOrder
metadata: {name: fair}
spec:
  by: [{builtin: RecentUse}, {builtin: Age}]
