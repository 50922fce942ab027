"""Plain data that the layers pass to each other: the rules, the cluster as it was read, plans and reports."""
