apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: cpu}
spec:
  nodes: {labelSelector: {matchLabels: {pool: cpu}}}
---
apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: gpu}
spec:
  nodes: {labelSelector: {matchLabels: {pool: gpu}}}
  newNodes:
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    allocatable: {cpu: 96, nvidia.com/gpu: 8}
---
apiVersion: kubectl-pool/v1
kind: WorkloadKind
metadata: {name: trainings}
spec:
  group: example.com
  kind: Training
  templates: [spec.leader.template, "spec.workers[*].template"]
  pods: Replicas
---
apiVersion: kubectl-pool/v1
kind: PinPolicy
metadata: {name: leaders}
spec:
  pods: [{labelSelector: {matchLabels: {role: leader}}}]
  target: {pool: cpu}
---
apiVersion: kubectl-pool/v1
kind: PinPolicy
metadata: {name: workers}
spec:
  pods: [{labelSelector: {matchLabels: {role: worker}}}]
  target: {pool: gpu}
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
