"""Decides which of the jobs behind the gate start now, where, and why the others wait. Start at `planner.py`."""
