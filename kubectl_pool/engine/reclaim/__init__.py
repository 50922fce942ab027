"""Plans that take lent capacity back for a pool's waiting pods, at the least cost."""
