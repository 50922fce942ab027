# Who matters most on the GPUs. The end of this order is the first to give way.
apiVersion: kubectl-pool/v1
kind: PodOrder
metadata:
  name: training
spec:
  by:
    - builtin: OwnPool
    - builtin: Priority
    - label: example.com/tier
      values: [gold, silver]
    - request: nvidia.com/gpu
      direction: Descending
    - builtin: Age
