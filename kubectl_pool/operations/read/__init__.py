"""Reading a cluster for a command: which objects it is about, and what must be fetched."""
