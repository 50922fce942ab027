"""The scheduler's filters, giving every reason against a node. What we do not model is unknown, never a yes."""
