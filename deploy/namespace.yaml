apiVersion: v1
kind: Namespace
metadata:
  name: kubectl-pool
  labels:
    pod-security.kubernetes.io/enforce: restricted
