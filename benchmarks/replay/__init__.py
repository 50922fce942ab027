"""Replays a trace of jobs through the queue's decisions, with a simulated clock."""
