"""Pins: which workload gets which, what that does to its template, and whether its pods would still run."""
