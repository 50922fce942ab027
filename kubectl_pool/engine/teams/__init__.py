"""Teams: whose a pod is, what it is to its team's share of a pool, and how much each team uses."""
