# Runs `admit --watch --reclaim` in the cluster. Put your rules into rules.yaml, and your pools into deployment.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubectl-pool
resources: [namespace.yaml, rbac.yaml, deployment.yaml]
configMapGenerator:
  - name: rules
    files: [rules.yaml]
    options: {disableNameSuffixHash: true}  # the running pods take up changed rules
images:
  - name: kubectl-pool
    newName: registry.example.com/kubectl-pool
    newTag: 0.2.0
