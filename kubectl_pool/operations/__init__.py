"""What each command does, in a module or package of its name: it reads, has the engine decide, and may write.

Nothing here prints or knows click.
"""
