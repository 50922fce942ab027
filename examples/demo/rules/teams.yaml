# Vision and speech can each always get half of the A100s.
apiVersion: kubectl-pool/v1
kind: Team
metadata:
  name: vision
spec:
  pods:
    - namespaces: [vision]
  shares:
    - pool: a100
      guaranteed: {nvidia.com/gpu: 50%}
---
apiVersion: kubectl-pool/v1
kind: Team
metadata:
  name: speech
spec:
  pods:
    - namespaces: [speech]
  shares:
    - pool: a100
      guaranteed: {nvidia.com/gpu: 50%}
