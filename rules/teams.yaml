# Each ML team can always get half of the GPUs, and may use more while they are idle.
apiVersion: kubectl-pool/v1
kind: Team
metadata:
  name: vision
spec:
  pods:
    - namespaces: [ml-vision]
  shares:
    - pool: gpu
      guaranteed: {nvidia.com/gpu: 50%}
      limit: {nvidia.com/gpu: 12}
---
apiVersion: kubectl-pool/v1
kind: Team
metadata:
  name: speech
spec:
  pods:
    - namespaces: [ml-speech]
  shares:
    - pool: gpu
      guaranteed: {nvidia.com/gpu: 50%}
---
# Batch work may borrow a quarter of the GPUs at most.
apiVersion: kubectl-pool/v1
kind: Team
metadata:
  name: analytics
spec:
  pods:
    - home: batch
  shares:
    - pool: gpu
      limit: {nvidia.com/gpu: 25%}
