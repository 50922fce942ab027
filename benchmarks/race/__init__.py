"""A race in which three teams' jobs share a pool of GPUs on a real control plane, under one runner at a time."""
