"""Repeats an action of several requests, such as reading an object and then writing it, after a conflict.

A single request that fails for a passing cause is already repeated by `cluster.connection.api`.
"""

from collections.abc import Callable
from typing import TypeVar

from kubectl_pool.cluster.errors import ApiError, ClusterError

T = TypeVar("T")


def retry(action: Callable[[], T], *, attempts: int, when: Callable[[ClusterError], bool]) -> T:
    """Calls `action` again while it raises an error that `when` accepts. The last attempt's error is passed on."""
    for _ in range(attempts - 1):
        try:
            return action()
        except ClusterError as error:
            if not when(error):
                raise
    return action()


def has_status(status: int) -> Callable[[ClusterError], bool]:
    """Returns a `when` for `retry` that accepts one HTTP status."""
    return lambda error: isinstance(error, ApiError) and error.status == status
