"""Leaves a workload alone for a while once serving one of its pods has failed. Its next would most likely fail too."""

from datetime import datetime, timedelta

from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import controller_of, name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.model.state import Pause, State

_FIRST_SECONDS, _LONGEST_SECONDS = 60, 3600
_MOST_PAUSES = 500


def workload_name(pod: Pod) -> str:
    owner = controller_of(pod)
    return f"{namespace_of(pod)}/" + (f"{kind_of(owner)}/{owner['name']}" if owner else f"pod/{name_of(pod)}")


def begin_pause(workload: str, now: datetime, state: State) -> None:
    """The pause is twice as long as a recent one of the same workload."""
    recent = [each for each in state.pauses.items() if (now - each[1].until).total_seconds() < _LONGEST_SECONDS]
    state.pauses = dict(sorted(recent, key=lambda each: each[1].until)[-_MOST_PAUSES:])
    earlier = state.pauses.get(workload)
    seconds = min(2 * earlier.seconds, _LONGEST_SECONDS) if earlier else _FIRST_SECONDS
    state.pauses[workload] = Pause(seconds, now + timedelta(seconds=seconds))


def paused_until(pod: Pod, state: State) -> datetime | None:
    pause = state.pauses.get(workload_name(pod)) if state.pauses else None
    return pause.until if pause else None
