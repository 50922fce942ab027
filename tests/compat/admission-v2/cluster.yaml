# The policies lack their spec, which no command reads.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  annotations:
    kubectl-pool/enforce: '{"version":2,"rules":"88f4e3cf9a8f598b","options":{"mutate":true,"exemptNamespaces":["ops-*"]}}'
  labels:
    app.kubernetes.io/name: kubectl-pool-enforce
  name: kubectl-pool
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: kubectl-pool-enforce
  name: kubectl-pool
spec:
  policyName: kubectl-pool
  validationActions:
  - Warn
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  annotations:
    kubectl-pool/enforce: '{"version":2,"rules":"88f4e3cf9a8f598b","options":{"mutate":true,"exemptNamespaces":["ops-*"]}}'
  labels:
    app.kubernetes.io/name: kubectl-pool-enforce
  name: kubectl-pool
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: kubectl-pool-enforce
  name: kubectl-pool
spec:
  policyName: kubectl-pool
---
apiVersion: v1
kind: Pod
metadata:
  name: trainer
  namespace: default
  labels:
    pool: gpu
  annotations:
    kubectl-pool/admitted: '{"version":1,"policy":"0684c0bb2625","home":"gpu","pinPolicy":"gpu","ownTerms":[[1,0]],"addedToTerms":[1,0],"tolerations":[2,1],"preferences":[0,0]}'
spec:
  containers:
  - name: main
    image: example.com/app
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - key: zone
            operator: Exists
          - key: pool
            operator: In
            values:
            - gpu
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  - key: gpu
    operator: Exists
