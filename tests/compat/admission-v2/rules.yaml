apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: gpu}
spec:
  nodes: {labelSelector: {matchLabels: {pool: gpu}}}
  pods: [{labelSelector: {matchLabels: {pool: gpu}}}]
  lendTo: []
---
apiVersion: kubectl-pool/v1
kind: PinPolicy
metadata: {name: gpu}
spec:
  pods: [{home: gpu}]
  target: {pool: gpu}
  tolerations: [{key: gpu, operator: Exists}]
---
apiVersion: kubectl-pool/v1
kind: RuleTest
metadata: {name: trainer}
spec:
  given: [cluster.yaml]
  expect: [{object: pod/trainer, home: gpu, pin: pool/gpu}]
