"""A lifelike GPU cluster on a real control plane, and the demo and the picture that are made from a snapshot of it."""
