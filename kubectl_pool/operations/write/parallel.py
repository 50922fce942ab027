"""Makes many requests at once. One connection makes about 90 writes a second, and a burst of jobs needs more."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from kubectl_pool.cluster.connection.transport import PARALLEL_REQUESTS

T = TypeVar("T")
U = TypeVar("U")


def side_by_side(action: Callable[[T], U], items: Iterable[T]) -> list[U]:
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as threads:
        return list(threads.map(action, items))
