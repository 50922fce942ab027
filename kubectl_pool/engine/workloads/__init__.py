"""Workloads and their pods: who controls whom, and how a controller replaces its pods."""
