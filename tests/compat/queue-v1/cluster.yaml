apiVersion: v1
kind: Node
metadata: {name: a0, labels: {pool: a}}
status:
  allocatable: {cpu: "8", pods: "110", nvidia.com/gpu: "8"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: admitted
  namespace: default
  annotations:
    kubectl-pool/released: '{"version":1,"pool":"a","node":"a0"}'
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a0]}]}]
  containers: [{name: main, image: example.com/train, resources: {requests: {nvidia.com/gpu: "8"}}}]
status: {phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {name: waiting, namespace: default}
spec:
  schedulingGates: [{name: kubectl-pool/queue}]
  containers: [{name: main, image: example.com/train, resources: {requests: {nvidia.com/gpu: "1"}}}]
status:
  phase: Pending
  conditions:
    - type: kubectl-pool/Queued
      status: "True"
      reason: NoRoom
      message: 'Position 3 in the queue of pool "a", to start by 2026-12-31T10:00:00Z: it needs 1 nvidia.com/gpu, and the pool has 0 free'
      lastProbeTime: "2026-12-31T09:00:00Z"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: victim
  namespace: default
  uid: 5f0c
  annotations:
    kubectl-pool/suspended: '{"version":1,"time":"2026-12-31T09:00:00Z"}'
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.com/train}]
