# The hold of a run that was killed, on a node that had Karpenter's mark already. Only the holder's name was replaced.
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    karpenter.sh/do-not-disrupt: "true"
    kubectl-pool/hold: '{"run":"ad02547eca219b3d","holder":"user@host (pid 30694)","pool":"a","pods":["test-6cf3f8df/owner"],"expires":"2026-12-31T08:28:15Z","victims":["test-6cf3f8df/guest-5d744c7567-whzh2"],"marksBefore":{"karpenter.sh/do-not-disrupt":"true","cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'
  labels:
    kubernetes.io/hostname: a1
    pool: a
  name: a1
spec:
  taints:
  - effect: PreferNoSchedule
    key: theirs
    value: x
  - effect: NoSchedule
    key: kubectl-pool/hold
    value: ad02547eca219b3d-1
