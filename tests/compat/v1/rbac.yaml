# The smallest roles for kubectl pool. Bind the reader alone, or with either of the others.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-pool-reader
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, services, replicationcontrollers]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list]
  # What follows decides where a pod fits.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes, limitranges]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [list]
---
# A RoleBinding confines this one to a namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-pool-pinner
rules:
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-pool-reclaimer
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction, pods/binding, events]
    verbs: [create]
