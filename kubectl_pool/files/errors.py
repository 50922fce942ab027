"""What can go wrong with a file. Each message starts with, or includes, the file's name."""

from kubectl_pool.core.errors import PoolError


class FileReadError(PoolError):
    """A file could not be opened or read."""


class FileFormatError(PoolError):
    """A file was read, but its content is damaged or is not of the expected format."""


class FileWriteError(PoolError):
    """A file, or standard output, could not be written."""
