"""Each module holds the `command` of its name: it checks its arguments, calls one operation and reports."""
