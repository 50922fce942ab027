"""Plans which pods to evict for those that wait for a pool. Start at `planner.py`."""
