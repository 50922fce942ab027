"""The rules applied to a snapshot: which pool each node and pod belongs to, and how pods rank in it."""
