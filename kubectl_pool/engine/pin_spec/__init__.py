"""A pin as a change to a pod spec, and the inverse of that change. Nothing here looks at a cluster."""
