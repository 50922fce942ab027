apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: a}
spec:
  nodes: {labelSelector: {matchLabels: {pool: a}}}
  pods: [{labelSelector: {matchLabels: {pool: a}}}]
---
apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: b}
spec:
  nodes: {labelSelector: {matchLabels: {pool: b}}}
  pods: [{labelSelector: {matchLabels: {pool: b}}}]
