"""The formats in which a report can be printed. Nothing here knows a particular command."""
