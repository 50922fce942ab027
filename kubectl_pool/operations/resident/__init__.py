"""The process that stays running under `--watch`. Start at `loop.py`."""
