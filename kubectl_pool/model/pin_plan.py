"""A plan to pin or unpin. The preview and the writer consume the same object."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from msgspec import UNSET, UnsetType

from kubectl_pool.core.fields import FieldPath
from kubectl_pool.core.kinds import typed_name
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import PodSpec, Workload
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.policy import Mode
from kubectl_pool.model.reports import Item, Report, Unknown
from kubectl_pool.model.snapshot import Unreadable


class Outcome(StrEnum):
    PINNED = "Pinned"
    UNPINNED = "Unpinned"
    UNCHANGED = "Unchanged"
    SKIPPED = "Skipped"
    REFUSED = "Refused"
    FAILED = "Failed"


class Rollout(StrEnum):
    COMPLETE = "Complete"
    STALLED = "Stalled"
    NOT_FOLLOWED = "NotFollowed"


class Edit(NamedTuple):
    path: FieldPath
    value: object
    """None removes the field."""


class ChangeItem(Item):
    namespace: str
    kind: str
    name: str
    outcome: Outcome
    reason: str
    api_version: str
    target: str | None
    mode: Mode | None
    policy: str | None
    changes: list[str]
    restarts: int | Unknown | None
    warnings: list[str]
    rollout: Rollout | UnsetType = UNSET
    node: str | UnsetType = UNSET
    file: str | UnsetType = UNSET


@dataclass(frozen=True)
class Change:
    subject: Workload
    """As it was read."""
    outcome: Outcome
    reason: str
    record: PinRecord | None = None
    """The pin that is put in or taken out."""
    spec: PodSpec | None = None
    """The pod template's spec afterwards, if it changes."""
    edits: tuple[Edit, ...] = ()
    summary: tuple[str, ...] = ()
    """The edits in words."""
    restarts: int | Unknown = 0
    warnings: tuple[str, ...] = ()
    driver: Workload | None = None
    """What makes pods from the subject's template, if known. It is the subject, unless a Rollout borrows that."""
    bind_to: str | None = None
    """For a pod itself, the node to bind it to."""
    rollout: Rollout | None = None
    file: str | None = None
    """The manifest that holds the subject."""

    @property
    def title(self) -> str:
        return f"{typed_name(self.subject)} in {namespace_of(self.subject)}"

    @property
    def writes(self) -> bool:
        return self.outcome in (Outcome.PINNED, Outcome.UNPINNED)

    def item(self) -> ChangeItem:
        return ChangeItem(
            namespace_of(self.subject),
            self.subject["kind"],
            name_of(self.subject),
            self.outcome,
            self.reason,
            self.subject["apiVersion"],
            self.record.target if self.record else None,
            self.record.mode if self.record else None,
            self.record.policy if self.record else None,
            list(self.summary) if self.writes else [],
            self.restarts if self.writes else 0,
            list(self.warnings),
            self.rollout or UNSET,
            self.bind_to or UNSET,
            self.file or UNSET,
        )


@dataclass(frozen=True)
class Plan:
    changes: Sequence[Change]
    unreadable: Sequence[Unreadable] = ()
    warnings: Sequence[str] = ()
    namespace: str | None = None

    @property
    def failed(self) -> bool:
        failures = (Outcome.REFUSED, Outcome.FAILED)
        return any(change.outcome in failures or change.rollout is Rollout.STALLED for change in self.changes)

    def report(self, *, dry_run: bool) -> Report[ChangeItem]:
        warnings = [*self.warnings, *(f"{change.title}: {each}" for change in self.changes for each in change.warnings)]
        return Report([change.item() for change in self.changes], self.unreadable, warnings, self.namespace, dry_run)
