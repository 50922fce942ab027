apiVersion: v1
kind: ServiceAccount
metadata:
  name: reclaim
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-pool-reclaim-watch
rules:
  - apiGroups: [""]
    resources: [pods, nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
  # For a pool with a queue: to remove the gate, to tell a pod its position, and to suspend and resume a victim.
  - apiGroups: [kubectl-pool]
    resources: [queues]
    verbs: [admit]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [patch]
  # Who controls a pod. A guest whose controller can't be read is never evicted, so add your operators' kinds.
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.volcano.sh, scheduling.run.ai, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  # What matchers read, what decides where a pod fits, and what protects a guest.
  - apiGroups: [""]
    resources: [namespaces, services, persistentvolumeclaims, persistentvolumes, limitranges]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, csidrivers, storageclasses, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates, devicetaintrules]
    verbs: [list, watch]
  # Where the policies of `enforce` would confine a victim's replacement.
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubectl-pool-reclaim-watch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-pool-reclaim-watch}
subjects:
  - {kind: ServiceAccount, name: reclaim}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: state
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubectl-pool-state]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]  # RBAC can't confine this verb to one name
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: state
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: state}
subjects:
  - {kind: ServiceAccount, name: reclaim}
