apiVersion: v1
kind: Namespace
metadata:
  name: kubectl-pool
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Some clusters, such as GKE's, allow pods of this priority only where a quota names it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: critical-pods
spec:
  hard: {pods: "10"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
