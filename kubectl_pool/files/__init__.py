"""Finding, reading and atomically writing files, for rules, manifests, kubeconfigs and snapshots alike."""
