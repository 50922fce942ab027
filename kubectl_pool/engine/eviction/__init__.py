"""Whether a pod may be evicted, and what that does, whatever the eviction is for. Start at `ledger.py`."""
