"""Puts holds on nodes for `reclaim`, renews them and removes them. If the run dies, its holds soon expire."""

import getpass
import os
import secrets
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from kubectl_pool.cluster.errors import AnswerLostError, ApiError, ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.retry import retry
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.objects import Node
from kubectl_pool.model.hold import Hold, hold_on

LEASE = timedelta(seconds=30)
_ATTEMPTS = 8


class HeldByAnotherRunError(PoolError):
    """The node has the hold of another run, which has not expired."""


class Holds:
    """The holds of one run. As a context manager, it renews them and at the end releases them, whatever happened."""

    def __init__(self, cluster: LiveCluster, writer: Writer, pool: str) -> None:
        self.run = secrets.token_hex(8)
        self.not_released: dict[str, PoolError] = {}
        """The nodes whose hold could not be removed, each with the error."""
        self._cluster, self._writer, self._pool = cluster, writer, pool
        self._held: dict[str, Sequence[str]] = {}
        self._lock = threading.Lock()
        self._ended = threading.Event()

    def __enter__(self) -> "Holds":
        threading.Thread(target=self._renew_until_ended, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        for node in list(self._held):
            self.release(node)

    def take(self, node: str, pods: Sequence[str]) -> None:
        def decide(present: Hold | None) -> Hold:
            if present and present.run != self.run and present.expires > datetime.now(UTC):
                raise HeldByAnotherRunError(f"another run, of {present.holder}, holds {node}")
            return self._new_hold(pods)

        with self._lock:
            self._held[node] = pods  # noted first, since a write whose answer is lost may still have landed
            self._update(node, decide)

    def release(self, node: str) -> None:
        with self._lock:
            try:
                if node in self._held:
                    self._update(node, lambda present: None if present and present.run == self.run else present)
                self._held.pop(node, None)
                self.not_released.pop(node, None)
            except PoolError as error:
                self.not_released[node] = error

    def clear_expired(self, node: str) -> None:
        self._update(node, lambda present: present if present and present.expires > datetime.now(UTC) else None)

    def _renew_until_ended(self) -> None:
        while not self._ended.wait(LEASE.total_seconds() / 3):
            for node in list(self._held):
                with self._lock, suppress(PoolError):  # a lost hold is noticed before anything is evicted or bound
                    self._update(
                        node,
                        lambda present: (
                            self._new_hold(present.pods) if present and present.run == self.run else present
                        ),
                    )

    def _new_hold(self, pods: Sequence[str]) -> Hold:
        return Hold(self.run, _holder(), self._pool, tuple(pods), (datetime.now(UTC) + LEASE).replace(microsecond=0))

    def _update(self, name: str, decide: Callable[[Hold | None], Hold | None]) -> None:
        """Replaces the node's hold by what `decide` makes of it, reading the node afresh after each conflict."""

        def read_and_write() -> None:
            node: Node | None = self._cluster.get(kinds.NODE, "", name)
            if node and (wanted := decide(present := hold_on(node))) != present:
                self._writer.set_hold(node, wanted)

        retry(read_and_write, attempts=_ATTEMPTS, when=_may_succeed_next_time)


def _may_succeed_next_time(error: ClusterError) -> bool:
    if isinstance(error, ApiError):
        return error.status in (409, 429) or error.status >= 500
    return isinstance(error, AnswerLostError)


def _holder() -> str:
    user = "someone"
    with suppress(KeyError, OSError):  # a container's user may have no name
        user = getpass.getuser()
    return f"{user}@{socket.gethostname()} (pid {os.getpid()})"
