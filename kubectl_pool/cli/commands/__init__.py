"""One module for each subcommand. Its `command` checks the arguments, calls one operation, and prints the report."""
