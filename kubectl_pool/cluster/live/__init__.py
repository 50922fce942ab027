"""Reading from a real cluster, and writing to it."""
