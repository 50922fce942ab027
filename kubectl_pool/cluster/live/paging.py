"""Reads a list in pages, two at a time, since the server takes longer to encode a page than we take to use it."""

import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from kubectl_pool.cluster.connection.api import Reads

T = TypeVar("T")
PAGE_SIZE = 2000
_IN_FLIGHT = 2
_EARLY_TOKEN = re.compile(rb'"continue":"([-\w=]+)"')


class _ListMetadata(msgspec.Struct):
    token: str = msgspec.field(default="", name="continue")
    version: str = msgspec.field(default="", name="resourceVersion")


class _Answer(msgspec.Struct, Generic[T]):
    metadata: _ListMetadata
    items: list[T] | None


class Page(NamedTuple, Generic[T]):
    """One page of a list, once its objects have been reduced."""

    size: int
    version: str
    """The resourceVersion of the list, from which a watch can go on."""
    reduced: T


def read_pages(
    api: Reads, path: str, query: Mapping[str, str], accept: str, item_type: Any, reduce: Callable[[list[Any]], T]
) -> Iterator[Page[T]]:
    """Yields each page in order, with what `reduce` returned for its items."""
    threads = ThreadPoolExecutor(_IN_FLIGHT)
    ahead: dict[str, Future[tuple[str, Page[T]]]] = {}

    def fetch(token: str) -> tuple[str, Page[T]]:
        page_query = {**query, "limit": str(PAGE_SIZE), **({"continue": token} if token else {})}
        page = api.get(path, _Answer[item_type], page_query, accept, on_head=look_ahead)
        return page.metadata.token, Page(len(page.items or ()), page.metadata.version, reduce(page.items or []))

    def look_ahead(head: bytes) -> None:
        """Starts on the next page, whose token comes before the items. A wrong guess is simply never used."""
        if (found := _EARLY_TOKEN.search(head.partition(b'"items"')[0])) and (token := found[1].decode()) not in ahead:
            ahead[token] = threads.submit(fetch, token)

    try:
        token = ""
        while True:
            token, page = (ahead.pop(token, None) or threads.submit(fetch, token)).result()
            yield page
            if not token:
                return
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
