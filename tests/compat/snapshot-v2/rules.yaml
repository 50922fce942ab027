apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: a}
spec:
  nodes: {labelSelector: {matchLabels: {pool: a}}}
  pods: [{annotations: {tier: gold}}]
