# Runs `reclaim --watch` in the cluster. Put your rules into rules.yaml, and your pools into deployment.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubectl-pool
resources: [namespace.yaml, rbac.yaml, deployment.yaml]
configMapGenerator:
  - name: rules  # its name gets a hash, so that changed rules restart the pod
    files: [rules.yaml]
images:
  - name: kubectl-pool
    newName: registry.example.com/kubectl-pool
    newTag: 0.2.0
