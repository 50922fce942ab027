"""The command `admit`."""
