"""The kubectl plugin `kubectl pool`. Only `kubectl_pool.core` is a public library; every other package is private."""

__version__ = "0.2.0"
