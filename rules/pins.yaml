apiVersion: kubectl-pool/v1
kind: PinPolicy
metadata:
  name: trainers
spec:
  pods:
    - home: gpu
  target: {pool: gpu}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
---
apiVersion: kubectl-pool/v1
kind: PinPolicy
metadata:
  name: storefront
spec:
  pods:
    - namespaces: [shop]
      labelSelector:
        matchLabels: {app: web}
  target: {pool: general}
