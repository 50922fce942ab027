"""kubectl pool. The library is `kubectl_pool.core`; every other package is private."""

__version__ = "0.1.0"
