"""The state that the leaders of all pools share, as this copy last saw it."""

from collections.abc import Callable, Mapping
from datetime import date

from kubectl_pool.cluster.errors import NotLeaderError
from kubectl_pool.cluster.live.state import StateStore
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.errors import PoolError
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.state import Day, State
from kubectl_pool.operations.write.failures import StepFailedError


class SharedState:
    """Knows whether the state can be used. While it can't, nothing may be evicted."""

    def __init__(self, store: StateStore) -> None:
        self._store = store
        self.last = State(version=1)
        self.failure: str | None = None
        """Why the last attempt to read or write it failed, if it did."""

    @property
    def what_decides_evictions(self) -> object:
        return self.failure, self.last.evictions, self.last.pauses, self.last.first_in_line

    def refresh(self) -> None:
        try:
            self.last, self.failure = self._store.read(), None
        except PoolError as error:
            self.failure = f"the state can't be read: {error}"

    def update(self, writer: Writer, change: Callable[[State], object], hours: Mapping[date, Day] = {}) -> None:
        """Raises StepFailedError if the change was not stored. `change` may raise that too, to store nothing."""
        try:
            self.last, self.failure = self._store.update(writer, change, hours), None
        except (StepFailedError, NotLeaderError):
            raise
        except PoolError as error:
            self.failure = f"the state can't be kept: {error}"
            raise StepFailedError(Refusal(RefusalCode.EVICTIONS_SUSPENDED, self.failure)) from None
