"""What `queue` reports, and the plan of `admit`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods.state import display_name
from kubectl_pool.core.selectors import Requirement
from kubectl_pool.core.unknown import Unknown
from kubectl_pool.model.messages import Message
from kubectl_pool.model.reclaim_plan import WantedHold, merged_holds
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.reports import Item, Report, Share
from kubectl_pool.model.snapshot import Unreadable


class QueueCause(StrEnum):
    """Why a job is in a queue. Scripts depend on these words, and docs/queues.md lists them."""

    READY = "Ready"
    NO_ROOM = "NoRoom"
    FRAGMENTED = "Fragmented"
    OVER_LIMIT = "OverLimit"
    BEHIND_RESERVATION = "BehindReservation"
    INCOMPLETE = "Incomplete"
    NEVER_FITS = "NeverFits"
    UNKNOWN = "Unknown"


class QueueItem(Item):
    """One row of the report of `queue`: a job in the queue of one pool."""

    pool: str | Unknown
    position: int | Unknown
    namespace: str
    name: str
    team: str | Unknown | None
    share: Share | Unknown | None
    pods: int
    requests: dict[str, int | float]
    waiting_seconds: int
    cause: QueueCause
    reason: str
    starts_by: datetime | None


class Admission(NamedTuple):
    """How one pod is let go from behind the gate."""

    pod: Pod
    pool: str | None = None
    """The pool whose queue admits it, or None if it need not wait in any."""
    node: str | None = None
    requirements: tuple[Requirement, ...] = ()
    """What its node must meet, if no node is chosen for it."""

    def __str__(self) -> str:
        where = f" to {self.node}" if self.node else f' to pool "{self.pool}"' if self.pool else ", which need not wait"
        return display_name(self.pod) + where


def holds_of(admissions: Iterable[Admission]) -> list[WantedHold]:
    """Returns the holds that keep the room of these pods for them until the scheduler has bound them."""
    return merged_holds(WantedHold(each.node, [display_name(each.pod)], []) for each in admissions if each.node)


class QueueEntry(NamedTuple):
    """A job in one queue, with its pods."""

    item: QueueItem
    pods: Sequence[Pod]
    gang: str | None
    admissions: Sequence[Admission] = ()
    """It has none unless its cause is Ready."""
    other_pools: Sequence[str] = ()
    """The other pools in whose queues it waits."""


class AdmitOutcome(StrEnum):
    """What happens, or has happened, to one pod behind the gate."""

    ADMITTED = "Admitted"
    WAITING = "Waiting"
    FAILED = "Failed"


class AdmitItem(Item):
    """One row of the report of `admit`."""

    namespace: str
    name: str
    gang: str | None
    pool: str | None
    node: str | None
    outcome: AdmitOutcome
    code: QueueCause | RefusalCode | None
    reason: Message


@dataclass(frozen=True)
class AdmitStep:
    """What is done for one job, or why nothing is."""

    admissions: Sequence[Admission]
    """One for each of its pods. Those of a job that waits name only the pod and the pool."""
    gang: str | None
    outcome: AdmitOutcome
    reason: Message
    code: QueueCause | RefusalCode | None = None

    @property
    def pool(self) -> str | None:
        return self.admissions[0].pool

    def as_failed(self, refusal: Refusal) -> "AdmitStep":
        return replace(self, outcome=AdmitOutcome.FAILED, reason=refusal, code=refusal.code)

    def items(self) -> list[AdmitItem]:
        return [
            AdmitItem(namespace_of(pod), name_of(pod), self.gang, pool, node, self.outcome, self.code, self.reason)
            for pod, pool, node, _ in self.admissions
        ]


@dataclass(frozen=True)
class AdmitPlan:
    """The steps of one run, in the order of each queue."""

    steps: Sequence[AdmitStep]
    time: datetime
    unreadable: Sequence[Unreadable] = ()
    warnings: Sequence[Message] = ()
    to_resume: Sequence[Workload] = ()
    """The workloads that a run which has died had suspended to send them back to the queue."""
    expired_holds: Sequence[str] = ()

    @property
    def admitted(self) -> list[AdmitStep]:
        return [step for step in self.steps if step.outcome is AdmitOutcome.ADMITTED]

    @property
    def failed(self) -> bool:
        return any(step.outcome is AdmitOutcome.FAILED for step in self.steps)

    def report(self, *, dry_run: bool) -> Report[AdmitItem]:
        items = [item for step in self.steps for item in step.items()]
        return Report(items, self.unreadable, self.warnings, dry_run=dry_run, time=self.time)
