"""The kinds that make pods, and their templates. `table.py` has an entry for each kind."""
