"""Keeps the answer to one question about a cluster current, in a thread of its own."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Generic, NamedTuple, TypeVar

from kubectl_pool.cluster.errors import ApiError, UnreadableError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.reading import ListQuery
from kubectl_pool.cluster.sharing import share_equal_fields
from kubectl_pool.cluster.watched.events import Event, WatchExpiredError, events
from kubectl_pool.core.kinds import POD
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Object

T = TypeVar("T")
_POLL_SECONDS = 2.0
_RECHECK_SECONDS = 30.0
"""How often to ask again for a kind that is forbidden, or that the server does not have."""
_RETRY_SECONDS = (0.2, 1.0, 2.0)
_IDLE_TIMES = 4
"""How many times as long as a read took we wait before the next, so that polling can't keep a server busy."""


class Lag(NamedTuple):
    """Since when an answer may be out of date, and why."""

    since: datetime
    cause: str
    noticed: float
    """When the failures began, by the monotonic clock."""


class Follower(Generic[T]):
    """Follows an answer by asking for it again and again."""

    def __init__(self, subject: str, read: Callable[[], T], on_change: Callable[[], None]) -> None:
        self.subject = subject
        self.lag: Lag | None = None
        self._read, self._on_change = read, on_change
        self._answer: T | None = None
        self._unreadable: UnreadableError | None = None
        self._stopped = threading.Event()
        self._pause = 0.0
        self._current_at = datetime.now(UTC)

    def start(self) -> None:
        """Reads the first answer, and raises ClusterError if it can't. After that, a failure only sets `lag`."""
        on_change, self._on_change = self._on_change, lambda: None  # the first answer is no change
        self._refresh()
        self._on_change = on_change
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def answer(self) -> T | None:
        if unreadable := self._unreadable:
            raise UnreadableError(unreadable.unreadable)
        return self._answer

    def _run(self) -> None:
        failures = 0
        while not self._stopped.wait(self._pause):
            try:
                self._step()
                failures = 0
            except Exception as error:  # whatever it is, a thread that died of it would leave the answer stale
                self.lag = Lag(self._current_at, str(error), self.lag.noticed if self.lag else time.monotonic())
                self._pause = _RETRY_SECONDS[min(failures, len(_RETRY_SECONDS) - 1)]
                failures += 1

    def _step(self) -> None:
        self._refresh()

    def _refresh(self) -> None:
        before, started = (self._answer, bool(self._unreadable)), time.monotonic()
        try:
            self._answer, self._unreadable = self._read(), None
            self._pause = max(_POLL_SECONDS, _IDLE_TIMES * (time.monotonic() - started))
        except UnreadableError as error:
            self._unreadable, self._pause = error, _RECHECK_SECONDS
        self.lag, self._current_at = None, datetime.now(UTC)
        if (self._answer, bool(self._unreadable)) != before:
            self._on_change()


class ListFollower(Follower[dict[str, Any]]):
    """Follows a list by watching it or, without the right to watch, by listing it again."""

    def __init__(self, cluster: LiveCluster, query: ListQuery, on_change: Callable[[], None]) -> None:
        super().__init__(str(cluster.resource(query.kind) or query.kind), self._list, on_change)
        self.may_watch = True
        self._cluster, self._query = cluster, query
        self._version = ""
        """The resourceVersion from which to watch, or "" if the objects must be listed first."""

    def objects(self) -> list[Any]:
        """Returns the objects in the order in which the server would list them."""
        by_key = dict(self.answer() or {})  # copying is atomic, so the thread need not be held up
        return [by_key[key] for key in sorted(by_key)]

    def _list(self) -> dict[str, Any]:
        self._version = ""
        if self._cluster.resource(self._query.kind) is None:  # its definition may have been installed since
            self._cluster.forget_discovery()
        items, self._version = self._cluster.list_with_version(self._query)
        return {_key(item): item for item in items}

    def _refresh(self) -> None:
        super()._refresh()
        if self._cluster.resource(self._query.kind) is None:
            self._pause = _RECHECK_SECONDS
        elif self._version and self.may_watch:
            self._pause = 0

    def _step(self) -> None:
        resource = self._cluster.resource(self._query.kind)
        if not (resource and self._version and self.may_watch):
            self._refresh()
            return
        started = time.monotonic()
        try:
            for event in events(self._cluster.api, resource, self._query, self._version, self._note_open):
                self._apply(event)
                if self._stopped.is_set():
                    return
        except WatchExpiredError:
            self._version = ""
            raise
        except ApiError as error:
            if error.status in (403, 405):
                self.may_watch = False
                return
            if error.status == 404:
                self._cluster.forget_discovery()
            if error.status in (404, 410, 504):  # a 504 says that the server has not come as far as our version
                self._version = ""
            raise
        self._pause = max(0, started + _RETRY_SECONDS[1] - time.monotonic())  # a proxy may end each watch at once

    def _note_open(self) -> None:
        self.lag = None

    def _apply(self, event: Event) -> None:
        assert self._answer is not None
        self._version, self._current_at = event.version, datetime.now(UTC)
        if event.obj is None:
            return
        old = self._answer.get(key := _key(event.obj))
        if event.is_deleted:
            self._answer.pop(key, None)
        else:
            self._answer[key] = (
                share_equal_fields([old, event.obj])[1] if old and self._query.kind == POD else event.obj
            )
        # Most events are about fields that were not asked for.
        if event.is_deleted or not old or _without_version(old) != _without_version(event.obj):
            self._on_change()


def _key(obj: Object) -> str:
    return f"{namespace_of(obj)}/{name_of(obj)}"


def _without_version(obj: Any) -> object:
    return obj | {"metadata": obj["metadata"] | {"resourceVersion": ""}}
