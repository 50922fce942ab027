"""Turns what goes wrong while a plan is carried out into a `Refusal`, so that the report can give it a code."""

from collections.abc import Callable

from kubectl_pool.cluster.errors import AnswerLostError, ApiError, NotLeaderError, UnreadableError
from kubectl_pool.cluster.live.holds import HeldByAnotherRunError
from kubectl_pool.core.errors import NotFoundError, PoolError
from kubectl_pool.model.refusal import Refusal, RefusalCode


class StepFailedError(PoolError):
    """One change of a plan can't be made. The others go on."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.text)
        self.refusal = refusal


def refusal_for(error: PoolError) -> Refusal:
    """Returns the reason to report for a change that raised this error."""
    if isinstance(error, StepFailedError):
        return error.refusal
    if isinstance(error, AnswerLostError):
        code = RefusalCode.ANSWER_LOST
    elif isinstance(error, NotLeaderError):
        code = RefusalCode.INTERRUPTED
    elif isinstance(error, HeldByAnotherRunError):
        code = RefusalCode.HELD_BY_ANOTHER_RUN
    elif isinstance(error, NotFoundError) or (isinstance(error, ApiError) and error.status == 404):
        code = RefusalCode.DELETED
    elif isinstance(error, UnreadableError) or is_rejection(error):
        code = RefusalCode.SERVER_REFUSED
    else:
        code = RefusalCode.SERVER_UNAVAILABLE
    return Refusal(code, str(error))


def is_rejection(error: PoolError) -> bool:
    """Whether the server has said that it did nothing."""
    return isinstance(error, ApiError) and error.status < 500


def attempt(action: Callable[[], object]) -> PoolError | None:
    """Returns what went wrong, for an action whose failure must not keep others from being done."""
    try:
        action()
    except PoolError as error:
        return error
    return None
