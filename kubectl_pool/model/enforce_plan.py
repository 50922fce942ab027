"""A plan to install the admission policies, and to remove those that are no longer wanted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Json
from kubectl_pool.model.enforcement import POLICY_NAME
from kubectl_pool.model.messages import Message
from kubectl_pool.model.refusal import Refusal, RefusalCode, code_of
from kubectl_pool.model.reports import Item, Report
from kubectl_pool.model.snapshot import Unreadable


class PolicyOutcome(StrEnum):
    """What happens, or has happened, to one policy or binding."""

    CREATED = "Created"
    UPDATED = "Updated"
    DELETED = "Deleted"
    UNCHANGED = "Unchanged"
    FAILED = "Failed"


class PolicyItem(Item):
    """One row of the report of installing the policies."""

    kind: str
    name: str
    outcome: PolicyOutcome
    reason: Message
    code: RefusalCode | None


@dataclass(frozen=True)
class PolicyChange:
    """What is done to our object of one kind."""

    kind: GroupKind
    before: Json | None
    wanted: Json | None
    outcome: PolicyOutcome
    reason: Message


@dataclass(frozen=True)
class EnforcePlan:
    """The changes, of which all are made or none."""

    changes: Sequence[PolicyChange]
    shut_out: int
    """How many workloads the policies would shut out. The warnings name them."""
    warnings: Sequence[Message]
    unreadable: Sequence[Unreadable]

    @property
    def failed(self) -> bool:
        return any(each.outcome is PolicyOutcome.FAILED for each in self.changes)

    @property
    def writes(self) -> list[PolicyChange]:
        return [each for each in self.changes if each.outcome not in (PolicyOutcome.UNCHANGED, PolicyOutcome.FAILED)]

    def as_failed(
        self, kind: GroupKind, refusal: Refusal, not_put_back: Mapping[GroupKind, Refusal] = {}
    ) -> "EnforcePlan":
        """Returns the plan with the change of this kind as Failed, and the others as not made, unless they stay."""
        why = refusal.text if refusal.code is RefusalCode.INTERRUPTED else f"of the {kind.kind}"
        failures, left = {kind: refusal, **not_put_back}, Message(f"it is left as it was, because {why}")
        changes = [
            replace(each, outcome=PolicyOutcome.FAILED, reason=failures[each.kind])
            if each.kind in failures
            else replace(each, outcome=PolicyOutcome.UNCHANGED, reason=left)
            for each in self.changes
        ]
        return replace(self, changes=changes)

    def report(self, *, dry_run: bool) -> Report[PolicyItem]:
        items = [PolicyItem(c.kind.kind, POLICY_NAME, c.outcome, c.reason, code_of(c.reason)) for c in self.changes]
        return Report(items, self.unreadable, self.warnings, dry_run=dry_run)
