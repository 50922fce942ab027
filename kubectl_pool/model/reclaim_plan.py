"""A plan to take a pool's capacity back. The preview and the executor consume the same object."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name
from kubectl_pool.model.reports import Item, Report
from kubectl_pool.model.snapshot import Unreadable


class Allowance(StrEnum):
    """Pods that are victims only if the user says so."""

    BARE = "bare"
    LOCAL_STORAGE = "local-storage"
    DO_NOT_DISRUPT = "do-not-disrupt"


class StepOutcome(StrEnum):
    PLACED = "Placed"
    REFUSED = "Refused"
    FAILED = "Failed"


class Replacement(Struct):
    victim: str
    node: str | None
    """Where the pod that replaces it can go."""
    note: str


class Victim(NamedTuple):
    pod: Pod
    replacement: Replacement


class ReclaimItem(Item):
    namespace: str
    name: str
    node: str | None
    victims: list[str]
    outcome: StepOutcome
    reason: str
    replacements: list[Replacement]


@dataclass(frozen=True)
class ReclaimStep:
    """What is done for one waiting pod."""

    pod: Pod
    outcome: StepOutcome
    reason: str
    node: str | None = None
    victims: tuple[Victim, ...] = ()
    """After a step that failed, those that really were evicted."""
    leaving: tuple[Pod, ...] = ()
    """Pods that are terminating already, and whose room it needs."""

    def item(self) -> ReclaimItem:
        return ReclaimItem(
            namespace_of(self.pod),
            name_of(self.pod),
            self.node,
            [display_name(victim.pod) for victim in self.victims],
            self.outcome,
            self.reason,
            [victim.replacement for victim in self.victims],
        )


@dataclass(frozen=True)
class ReclaimPlan:
    steps: Sequence[ReclaimStep]
    expired_holds: Sequence[str] = ()
    """The nodes that a dead run left tainted."""
    unreadable: Sequence[Unreadable] = ()
    warnings: Sequence[str] = ()

    @property
    def placing(self) -> list[ReclaimStep]:
        return [step for step in self.steps if step.outcome is StepOutcome.PLACED]

    @property
    def failed(self) -> bool:
        return len(self.placing) < len(self.steps)

    def report(self, *, dry_run: bool) -> Report[ReclaimItem]:
        return Report([step.item() for step in self.steps], self.unreadable, self.warnings, dry_run=dry_run)
