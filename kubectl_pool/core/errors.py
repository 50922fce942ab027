"""The root of every error that we raise on purpose."""


class PoolError(Exception):
    """Something that the user can mend. Its message says what, where and how."""


class NotFoundError(PoolError):
    """The object that was asked for does not exist."""
