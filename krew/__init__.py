"""Builds the krew archive and manifest."""
