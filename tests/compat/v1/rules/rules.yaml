apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: gpu}
spec:
  precedence: 10
  nodes:
    labelSelector: {matchExpressions: [{key: accelerator, operator: Exists}]}
  pods:
    - namespaces: [ml-v*]
      labelSelector: {matchLabels: {example.com/tier: gold}}
    - workloads: [deploy/asr, job/finetune]
      schedulerName: default-scheduler
    - nodeSelector: {accelerator: a100}
  lendTo: [rest]
  borrowFrom: []
  reclaim: Borrowers
  order: every-key
---
apiVersion: kubectl-pool/v1
kind: Pool
metadata: {name: rest}
spec:
  nodes: {all: true}
  pods:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: analytics}}
    - services: [web]
    - annotations: {example.com/pool: rest}
    - where: metadata.labels.run == 'debug'
  reclaim: Never
---
apiVersion: kubectl-pool/v1
kind: PodOrder
metadata: {name: every-key}
spec:
  by:
    - builtin: OwnPool
    - {builtin: Priority, direction: Ascending}
    - builtin: QoS
    - {label: example.com/tier, values: [silver, gold]}
    - annotation: example.com/rank
    - {request: nvidia.com/gpu, direction: Descending}
    - {expression: spec.nodeName, type: String, direction: Descending}
    - builtin: Age
---
apiVersion: kubectl-pool/v1
kind: PinPolicy
metadata: {name: trainers}
spec:
  pods: [{home: gpu}]
  target: {pool: gpu}
  tolerations: [{key: spot, operator: Equal, value: "yes", effect: NoExecute, tolerationSeconds: 60}]
---
apiVersion: kubectl-pool/v1
kind: PinPolicy
metadata: {name: web}
spec:
  pods: [{all: true, namespaces: [shop]}]
  target: {nodes: [general-1, general-2]}
  mode: Preferred
