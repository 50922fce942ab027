"""Access to a cluster, whether it is live or saved in files. `source.Cluster` is the interface to both."""
