"""Keeps the answer to one question about a cluster current, in a thread of its own."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from math import inf
from typing import Any, Generic, NamedTuple, TypeVar

from kubectl_pool.cluster.errors import ApiError, ClusterError, UnreadableError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.reading import ListQuery
from kubectl_pool.cluster.sharing import share_equal_fields
from kubectl_pool.cluster.watched.events import Event, MustListAgainError, events
from kubectl_pool.core.kinds import POD
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import QUEUED_CONDITION, Object

T = TypeVar("T")
_POLL_SECONDS, _LONGEST_POLL_SECONDS = 2.0, 15.0
RECHECK_SECONDS = 30.0
"""How often to ask again for a kind that is forbidden, or that the server does not have."""
_RETRY_SECONDS = (0.2, 1.0, 2.0)
_TOLERATED_FAILING_SECONDS, _TOLERATED_WAITING_SECONDS = 2, 20
_IDLE_TIMES = 4
"""How many times as long as a read took we wait before the next, so that polling can't keep a server busy."""


class Lag(NamedTuple):
    """Since when an answer may be out of date, and why."""

    since: datetime
    cause: str
    overdue_at: float
    """From when, by the monotonic clock, the user must be told."""


class Follower(Generic[T]):
    """Follows an answer by asking for it again and again."""

    def __init__(
        self, subject: str, read: Callable[[], T], on_change: Callable[[], None], interval: float = _POLL_SECONDS
    ) -> None:
        self.subject, self._interval = subject, interval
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
            # A request can be held up for long without failing, for example by a login or by a busy server.
            waiting = time.monotonic() + _TOLERATED_WAITING_SECONDS
            self.lag = self.lag or Lag(self._current_at, "the server has not answered yet", waiting)
            try:
                self._step()
                failures = 0
            except Exception as error:  # whatever it is, a thread that died of it would leave the answer stale
                overdue_at = min(
                    time.monotonic() + _TOLERATED_FAILING_SECONDS, self.lag.overdue_at if self.lag else inf
                )
                self.lag = Lag(self._current_at, str(error), overdue_at)
                self._pause = _RETRY_SECONDS[min(failures, len(_RETRY_SECONDS) - 1)]
                failures += 1

    def _step(self) -> None:
        self._refresh()

    def _refresh(self) -> None:
        before, started = (self._answer, bool(self._unreadable)), time.monotonic()
        try:
            self._answer, self._unreadable = self._read(), None
            self._pause = max(self._interval, min(_IDLE_TIMES * (time.monotonic() - started), _LONGEST_POLL_SECONDS))
        except UnreadableError as error:
            if self._answer is not None and not (self.lag and time.monotonic() > self.lag.overdue_at + RECHECK_SECONDS):
                raise  # what could be read before is stale, and not yet unreadable, since the refusal may pass
            self._unreadable, self._pause, self._answer = error, RECHECK_SECONDS, None
        self.lag, self._current_at = None, datetime.now(UTC)
        if (self._answer, bool(self._unreadable)) != before:
            self._on_change()


class ListFollower(Follower[dict[str, Any]]):
    """Follows a list by watching it or, without the right to watch, by listing it again."""

    def __init__(self, cluster: LiveCluster, query: ListQuery, on_change: Callable[[], None]) -> None:
        super().__init__(str(cluster.resource(query.kind) or query.kind), self._list, on_change)
        self.may_watch = True
        self._refused_at = 0.0
        self._fruitless_watches = 0
        """How many watches in a row were opened and then brought nothing. After two, opening proves nothing."""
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
        try:
            items, self._version = self._cluster.list_with_version(self._query)
        except ApiError as error:
            if error.status == 404:  # its definition has been removed
                self._cluster.forget_discovery()
            raise
        return {_key(item): item for item in items}

    def _refresh(self) -> None:
        super()._refresh()
        if not self._version:  # the kind is forbidden, or the server does not have it
            self._pause = RECHECK_SECONDS
        elif self.may_watch:
            self._pause = 0

    def _step(self) -> None:
        resource = self._cluster.resource(self._query.kind)
        # A server that is starting refuses everything for a moment, so a refusal is not taken to be for good.
        is_worth_trying = self.may_watch or time.monotonic() > self._refused_at + RECHECK_SECONDS
        if not (resource and self._version and is_worth_trying):
            self._refresh()
            return
        started = time.monotonic()
        try:
            for event in events(self._cluster.api, resource, self._query, self._version, self._note_open):
                self._apply(event)
                if self._stopped.is_set():
                    return
        except MustListAgainError:
            self._version = ""
            raise
        except ApiError as error:
            if error.status in (403, 405):
                self.may_watch, self._refused_at = False, time.monotonic()
                return
            if error.status in (404, 410, 504):  # a 504 says that the server has not come as far as our version
                self._version = ""
            raise
        self._pause = max(0, started + _RETRY_SECONDS[1] - time.monotonic())
        if self._pause and self._fruitless_watches > 1:
            raise ClusterError("each watch ends at once, as if a proxy did not let it through")
        if not self._pause:
            self._note_progress()

    def _note_open(self) -> None:
        self.may_watch = True
        self._fruitless_watches += 1
        if self._fruitless_watches <= 2:
            self.lag = None

    def _note_progress(self) -> None:
        self.lag, self._current_at, self._fruitless_watches = None, datetime.now(UTC), 0

    def _apply(self, event: Event) -> None:
        assert self._answer is not None
        self._version = event.version
        self._note_progress()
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
        if event.is_deleted or not old or _what_matters(old) != _what_matters(event.obj):
            self._on_change()


def _key(obj: Object) -> str:
    return f"{namespace_of(obj)}/{name_of(obj)}"


def _what_matters(obj: Any) -> object:
    """Leaves out what no plan depends on. The condition of a queued pod is itself the outcome of a plan."""
    obj = obj | {"metadata": obj["metadata"] | {"resourceVersion": ""}}
    if obj.get("kind") == POD.kind and (conditions := obj.get("status", {}).get("conditions")):
        obj["status"] = obj["status"] | {"conditions": [c for c in conditions if c.get("type") != QUEUED_CONDITION]}
    return obj
