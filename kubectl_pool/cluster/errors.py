"""What can go wrong between us and a cluster. The server's own message is always kept."""

from kubectl_pool.core.errors import PoolError
from kubectl_pool.model.snapshot import Unreadable


class ClusterError(PoolError):
    """The cluster can't be reached, or its answer makes no sense."""


class ApiError(ClusterError):
    """The server answered with a failure."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class AnswerLostError(ClusterError):
    """A write was sent and no answer came, so it may or may not have happened."""


class UnreadableError(PoolError):
    """One kind is forbidden or was not saved. A command may be able to go on without it."""

    def __init__(self, unreadable: Unreadable) -> None:
        super().__init__(f"can't read {unreadable.resource}: {unreadable.reason}")
        self.unreadable = unreadable
