"""What a pod asks for, what admission adds to it, and what selects it."""
