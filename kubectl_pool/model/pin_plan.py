"""A plan to pin or unpin. What the user is shown and what is then written are the same object."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from msgspec import UNSET, UnsetType

from kubectl_pool.core.fields import FieldPath
from kubectl_pool.core.kinds import typed_name
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import PodSpec, Workload
from kubectl_pool.core.unknown import Unknown
from kubectl_pool.model.messages import Message
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.policy import Mode
from kubectl_pool.model.refusal import Refusal, RefusalCode, code_of
from kubectl_pool.model.reports import Item, Report
from kubectl_pool.model.snapshot import Unreadable


class Outcome(StrEnum):
    """What happens, or has happened, to one workload."""

    PINNED = "Pinned"
    UNPINNED = "Unpinned"
    UNCHANGED = "Unchanged"
    SKIPPED = "Skipped"
    REFUSED = "Refused"
    FAILED = "Failed"


class RolloutResult(StrEnum):
    """How waiting for a rollout ended."""

    COMPLETE = "Complete"
    STALLED = "Stalled"
    NOT_FOLLOWED = "NotFollowed"


class Edit(NamedTuple):
    """A new value for one field of an object."""

    path: FieldPath
    value: object
    """None removes the field."""


class ChangeItem(Item):
    """One row of the report of `pin` or `unpin`."""

    namespace: str
    kind: str
    name: str
    outcome: Outcome
    reason: Message
    api_version: str
    target: str | None
    mode: Mode | None
    policy: str | None
    changes: list[str]
    restarts: int | Unknown
    warnings: list[Message]
    rollout: RolloutResult | UnsetType = UNSET
    node: str | UnsetType = UNSET
    file: str | UnsetType = UNSET
    code: RefusalCode | None = None


@dataclass(frozen=True)
class Change:
    """What is to be done to one workload, or why nothing is."""

    subject: Workload
    """The workload as it was read."""
    outcome: Outcome
    reason: Message
    """It is a Refusal if the outcome is Skipped, Refused or Failed."""
    record: PinRecord | None = None
    """The pin that is put in or taken out."""
    spec: PodSpec | None = None
    """The spec that the pod template will have, or None if that does not change."""
    edits: tuple[Edit, ...] = ()
    summary: tuple[str, ...] = ()
    """The edits in words."""
    restarts: int | Unknown = 0
    warnings: tuple[Message, ...] = ()
    template_user: Workload | None = None
    """The workload that makes pods from the subject's template, where that is known. See `pod_maker`."""
    bind_to: str | None = None
    """If the subject is a pod, the node to bind it to."""
    rollout: RolloutResult | None = None
    file: str | None = None
    """The manifest that holds the subject."""

    @property
    def title(self) -> str:
        return f"{typed_name(self.subject)} in {namespace_of(self.subject)}"

    @property
    def writes(self) -> bool:
        return self.outcome in (Outcome.PINNED, Outcome.UNPINNED)

    @property
    def pod_maker(self) -> Workload:
        """The workload whose controller replaces the pods: the subject, unless another workload uses its template."""
        return self.template_user or self.subject

    def with_warnings(self, *warnings: Message) -> "Change":
        return replace(self, warnings=(*self.warnings, *warnings))

    def not_made(self, outcome: Outcome, refusal: Refusal) -> "Change":
        """Returns the change as Skipped, Refused or Failed, without the warnings about what it would have done."""
        return replace(self, outcome=outcome, reason=refusal, warnings=())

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
            code_of(self.reason),
        )


@dataclass(frozen=True)
class PinPlan:
    """The changes of one run, in the order in which they are made."""

    changes: Sequence[Change]
    unreadable: Sequence[Unreadable] = ()
    warnings: Sequence[Message] = ()
    namespace: str | None = None

    @property
    def failed(self) -> bool:
        failures = (Outcome.REFUSED, Outcome.FAILED)
        return any(change.outcome in failures or change.rollout is RolloutResult.STALLED for change in self.changes)

    def report(self, *, dry_run: bool) -> Report[ChangeItem]:
        of_changes = (each.prefixed(f"{change.title}: ") for change in self.changes for each in change.warnings)
        items = [change.item() for change in self.changes]
        return Report(items, self.unreadable, [*self.warnings, *of_changes], self.namespace, dry_run)
