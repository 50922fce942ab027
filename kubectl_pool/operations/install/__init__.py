"""The command `enforce --apply`, which installs the admission policies."""
