"""What the commands that change a cluster share: the order of their steps, stopping, and failing."""
