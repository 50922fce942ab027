"""Plans for `pin` and `unpin`: which workload gets which pin, and whether its pods would still run."""
