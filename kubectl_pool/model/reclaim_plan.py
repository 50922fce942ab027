"""A plan to take a pool's capacity back. What the user is shown and what is then carried out are the same object."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name
from kubectl_pool.model.messages import Message
from kubectl_pool.model.refusal import Refusal, RefusalCode, code_of
from kubectl_pool.model.reports import Item, Report
from kubectl_pool.model.snapshot import Unreadable


class Allowance(StrEnum):
    """The classes of pods that are victims only if the user allows it."""

    BARE = "bare"
    LOCAL_STORAGE = "local-storage"
    DO_NOT_DISRUPT = "do-not-disrupt"


@dataclass(frozen=True)
class Limits:
    """What the user lets one run evict."""

    max_evictions: int
    allowed: Collection[Allowance] = ()


class StepOutcome(StrEnum):
    """What happens, or has happened, to one waiting pod."""

    PLACED = "Placed"
    REFUSED = "Refused"
    FAILED = "Failed"


class Replacement(Struct):
    """What becomes of the pod that a controller creates in place of a victim."""

    victim: str
    node: str | None
    """The node that it can go to, if we are sure of one."""
    note: str


class Victim(NamedTuple):
    """A guest that is evicted."""

    pod: Pod
    replacement: Replacement


class ReclaimItem(Item):
    """One row of the report of `reclaim`."""

    namespace: str
    name: str
    node: str | None
    victims: list[str]
    outcome: StepOutcome
    reason: Message
    replacements: list[Replacement]
    code: RefusalCode | None = None


@dataclass(frozen=True)
class ReclaimStep:
    """What is done for one waiting pod, or why nothing is."""

    pod: Pod
    outcome: StepOutcome
    reason: Message
    """It is a Refusal if the outcome is Refused or Failed."""
    node: str | None = None
    victims: tuple[Victim, ...] = ()
    """The pods to evict or, once the step has been carried out, those that really were evicted."""
    leaving: tuple[Pod, ...] = ()
    """The pods that are terminating already, and whose room the waiting pod needs."""

    def item(self) -> ReclaimItem:
        return ReclaimItem(
            namespace_of(self.pod),
            name_of(self.pod),
            self.node,
            [display_name(victim.pod) for victim in self.victims],
            self.outcome,
            self.reason,
            [victim.replacement for victim in self.victims],
            code_of(self.reason),
        )


@dataclass(frozen=True)
class ReclaimPlan:
    """The steps of one run, in the pool's order."""

    steps: Sequence[ReclaimStep]
    expired_holds: Sequence[str] = ()
    """The nodes that still have the hold of a run that died."""
    unreadable: Sequence[Unreadable] = ()
    warnings: Sequence[Message] = ()
    pool_refusal: Refusal | None = None
    """Why the pool refuses to reclaim at all, if it does."""
    holds_left: Sequence[Message] = ()
    """After the plan has been carried out, a message for each hold that could not be removed."""

    @property
    def placing(self) -> list[ReclaimStep]:
        return [step for step in self.steps if step.outcome is StepOutcome.PLACED]

    @property
    def failed(self) -> bool:
        return len(self.placing) < len(self.steps) or bool(self.pool_refusal or self.holds_left)

    def report(self, *, dry_run: bool) -> Report[ReclaimItem]:
        items = [step.item() for step in self.steps]
        return Report(items, self.unreadable, [*self.warnings, *self.holds_left], dry_run=dry_run)
