"""The base of every error that we raise on purpose, and the errors that several layers raise."""


class PoolError(Exception):
    """The base of all our errors, which is never raised itself. A message says what is wrong, where, and what to do."""


class NotFoundError(PoolError):
    """The object that was asked for does not exist."""


class InvalidValueError(PoolError):
    """A single value, in a rule or on the command line, is malformed. The caller adds where it stands."""


class UsageError(PoolError):
    """A command was asked for something that it can't do, though each of its arguments is well-formed."""
