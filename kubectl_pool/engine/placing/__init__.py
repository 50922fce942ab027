"""Which node each pod of a job goes to. Start at `job.py`; `scores.py` has the ways to choose among nodes."""
