# Lets Helm 4 pin what it renders: helm install ... --post-renderer kubectl-pool
apiVersion: v1
type: postrenderer/v1
name: kubectl-pool
version: 0.2.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: kubectl
      args: [pool, pin, -f, "-"]
