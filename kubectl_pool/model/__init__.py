"""Plain data: the rules, the cluster as it was read, and what the engine makes of the two."""
