"""The commands `pin` and `unpin`, on a cluster and in manifests."""
