"""A model of the scheduler's filters, which gives every reason why a pod does not fit a node.

Whatever we do not model makes the answer unknown, and never yes.
"""
