# The source of the krew manifest. `make krew` adds the version and, for each platform that has an archive in dist/,
# its address and checksum.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: pool
spec:
  shortDescription: List, sort and pin pods by pool, from rules in git
  description: |
    Names pools of nodes and the pods that belong to them, in rule files
    that are reviewed in git. Shows who borrows from whom and why a pod is
    Pending, pins workloads without stranding them, and takes lent capacity
    back. Nothing is installed in the cluster.
  caveats: |
    For tab completion, run: kubectl pool completion --install
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      bin: kubectl-pool
    - selector:
        matchLabels: {os: linux, arch: arm64}
      bin: kubectl-pool
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      bin: kubectl-pool
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      bin: kubectl-pool
    - selector:
        matchLabels: {os: windows, arch: amd64}
      bin: kubectl-pool.exe
