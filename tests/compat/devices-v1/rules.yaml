apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: gpu}
spec:
  nodes: {labelSelector: {matchLabels: {pool: gpu}}}
  pods: [{namespaces: [default]}]
---
apiVersion: kubectl-pool/v1
kind: Team
metadata: {name: vision}
spec:
  pods: [{namespaces: [default]}]
  shares:
    - pool: gpu
      guaranteed: {deviceclass.resource.kubernetes.io/gpu: 50%}
