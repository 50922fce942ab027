"""Decides whether a pod's resource claims can be met on a node, as the scheduler does.

`allocation.py` searches one node, `state.py` knows which devices are taken, and `filter.py` gives the reasons.
"""
