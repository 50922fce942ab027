"""Reports as text. Whatever came from a cluster or a file stays text in every format."""
