"""Decides whether a pod's volumes can be had on a node, as the scheduler does.

`claims.py` looks up the pod's claims, `binding.py` finds volumes for those that have none, `attach_limits.py` counts a
node's volumes, and `filter.py` puts them together.
"""
