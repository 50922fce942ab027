"""What the reading commands report: the items of list, sort, status, nodes, explain, check and diff."""
