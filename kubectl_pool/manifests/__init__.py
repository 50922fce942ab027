"""Manifests as text. They are edited in place, so that every byte outside a pin stays as its author wrote it."""
