# What serves customers keeps to its own nodes.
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
