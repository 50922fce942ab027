"""Reads and writes the ConfigMap in which a process that stays running keeps what must outlast it."""

import gzip
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from typing import Any

import msgspec

from kubectl_pool.cluster.live.access import service_account_namespace
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.retry import has_status, retry
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.model.state import DEFAULT_NAMESPACE, Day, PoolDay, State

NAME = "kubectl-pool-state"
_STATE_KEY, _DAY_KEY = "state.json", "hours-{}.json.gz"
_MOST_BYTES_OF_HOURS, _MOST_DAYS = 480 * 2**10, 400
"""Beyond either, the oldest days are dropped. A ConfigMap holds 1 MiB."""
_ATTEMPTS = 8


class StateError(PoolError):
    """The ConfigMap is damaged, or is that of a later release. It is never overwritten."""


class StateStore:
    """The ConfigMap of one namespace. The leaders of all pools share it, so each write is guarded by its version."""

    def __init__(self, cluster: LiveCluster, namespace: str | None) -> None:
        """By default it is the namespace of the user's service account, or else our own."""
        self.namespace = namespace = namespace or service_account_namespace(cluster) or DEFAULT_NAMESPACE
        self._cluster = cluster
        self._stored: Any = {"apiVersion": "v1", "kind": kinds.CONFIG_MAP.kind}
        self.description = f'configmap/{NAME} in namespace "{namespace}"'
        self.exists = False

    def read(self) -> State:
        """If someone has deleted the ConfigMap, this returns what it last held, which the next write puts back."""
        found = self._cluster.get(kinds.CONFIG_MAP, self.namespace, NAME)
        stored = found or self._stored | {"metadata": {"name": NAME, "namespace": self.namespace}}
        try:
            text = stored.get("data", {}).get(_STATE_KEY, "" if found else None)
            state = State(version=1) if text is None else msgspec.json.decode(text, type=State)
        except (msgspec.DecodeError, RecursionError) as error:
            raise StateError(
                f"{self.description} is damaged, or is of a later release; upgrade, or else delete it ({error})"
            ) from None
        self._stored, self.exists = stored, found is not None
        return state

    def day(self, day: date) -> Day:
        """Returns the hours of one day as they were last read. What is damaged counts as not recorded."""
        with suppress(KeyError, ValueError, EOFError, OSError, zlib.error):
            packed = b64decode(self._stored["binaryData"][_DAY_KEY.format(day)])
            return msgspec.json.decode(gzip.decompress(packed), type=Day)
        return {}

    def update(self, writer: Writer, change: Callable[[State], object], hours: Mapping[date, Day] = {}) -> State:
        """Has `change` alter the present state in place, adds the hours, stores both, and returns the new state."""

        def read_and_write() -> State:
            change(state := self.read())
            data = self._stored.get("data", {}) | {_STATE_KEY: msgspec.json.encode(state).decode()}
            days = {_DAY_KEY.format(day): _packed(self.day(day), more) for day, more in hours.items()}
            newest = _newest(self._stored.get("binaryData", {}) | days)
            self._stored = writer.save(self._stored | {"data": data, "binaryData": newest})
            return state

        return retry(read_and_write, attempts=_ATTEMPTS, when=has_status(409))


def _packed(day: Day, more: Day) -> str:
    for pool, record in more.items():
        (total := day.setdefault(pool, PoolDay())).add(record)
        total.seconds = round(total.seconds, 3)
        for hours in total.teams.values():  # further digits would double the size
            hours.update({name: float(f"{amount:.7g}") for name, amount in hours.items()})
    return b64encode(gzip.compress(msgspec.json.encode(day), mtime=0)).decode()


def _newest(days: Mapping[str, str]) -> dict[str, str]:
    kept, size = dict[str, str](), 0
    for key in sorted(days, reverse=True)[:_MOST_DAYS]:
        size += len(days[key]) * 3 // 4
        if kept and size > _MOST_BYTES_OF_HOURS:
            break
        kept[key] = days[key]
    return kept
