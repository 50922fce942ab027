apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: gpu}
spec:
  nodes:
    labelSelector: {matchLabels: {pool: gpu}}
  pods:
    - labelSelector: {matchLabels: {pool: gpu}}
