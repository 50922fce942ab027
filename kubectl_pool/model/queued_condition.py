"""The condition by which a waiting pod tells its owner, who may read nothing else, where it stands in the queue."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from kubectl_pool.core.objects import QUEUED_CONDITION, Condition, Pod
from kubectl_pool.core.times import parse_time
from kubectl_pool.model.queue_plan import QueueCause, QueueItem

_MESSAGE = re.compile(r'Position ([0-9]{1,9}) in the queue of pool "([^"]*)"(?:, to start by (\S+))?: (.*)', re.S)
_TIME = "%Y-%m-%dT%H:%M:%SZ"
_FRONT = 10
"""The jobs up to this position are told each change, and the others only a change by a fifth."""
_SOON, _NOT_OFTEN, _AT_LEAST = timedelta(seconds=5), timedelta(seconds=30), timedelta(minutes=30)


class QueuedCondition(NamedTuple):
    """What the condition says."""

    pool: str
    position: int
    cause: QueueCause
    reason: str
    starts_by: datetime | None
    time: datetime

    @classmethod
    def for_item(cls, item: QueueItem, position: int, now: datetime) -> Self:
        return cls(str(item.pool), position, item.cause, item.reason, item.starts_by, now)

    @classmethod
    def of(cls, pod: Pod) -> Self | None:
        for each in pod.get("status", {}).get("conditions", ()):
            if each.get("type") == QUEUED_CONDITION and (said := _MESSAGE.fullmatch(each.get("message", ""))):
                cause = next((known for known in QueueCause if known == each.get("reason")), QueueCause.UNKNOWN)
                if time := parse_time(each.get("lastProbeTime")):
                    return cls(said[2], int(said[1]), cause, said[4], parse_time(said[3]), time)
        return None

    def condition(self) -> Condition:
        start = f", to start by {self.starts_by:{_TIME}}" if self.starts_by else ""
        message = f'Position {self.position} in the queue of pool "{self.pool}"{start}: {self.reason}'
        return Condition(
            type=QUEUED_CONDITION,
            status="True",
            reason=self.cause,
            message=message,
            lastProbeTime=f"{self.time:{_TIME}}",
        )

    def is_outdated(self, now: datetime) -> bool:
        """Whether whatever wrote it must have stopped, since it would have written it again by now."""
        return now - self.time > 2 * _AT_LEAST

    def is_worth_writing_over(self, old: Self | None) -> bool:
        """Each write is one to etcd, and goes to every watcher of pods. A long queue must not make many."""
        if old is None or (age := self.time - old.time) > _AT_LEAST:
            return True
        starts = self.starts_by, old.starts_by
        start_differs = abs(starts[0] - starts[1]) > _NOT_OFTEN if starts[0] and starts[1] else any(starts)
        if self.position <= _FRONT:
            return age > _SOON and (start_differs or self[:4] != old[:4])
        has_moved = abs(self.position - old.position) * 5 > old.position
        return age > _NOT_OFTEN and (start_differs or has_moved or (self.pool, self.cause) != (old.pool, old.cause))
