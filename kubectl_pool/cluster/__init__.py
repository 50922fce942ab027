"""Everything that touches a cluster, live or saved: kubeconfig, HTTP, discovery, reading and the one writer."""
