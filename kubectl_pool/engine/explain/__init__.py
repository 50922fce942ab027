"""Makes the items of `explain`: `pod.py` for a pod or a workload, and `node.py` for a node.

A pod's verdict comes from `before_scheduling.py` if the scheduler has no say, and otherwise from `scheduling.py`.
"""
