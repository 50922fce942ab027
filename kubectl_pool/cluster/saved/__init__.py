"""A cluster in files: the snapshots that we write, and the dumps that kubectl prints."""
