"""One use case a module: read, decide, write. No click and no printing."""
