"""What `validate`, `check` and `diff` report."""

from enum import StrEnum
from typing import Any

from msgspec import UNSET, UnsetType

from kubectl_pool.model.policy import Location
from kubectl_pool.model.reports import Item, Unknown


class Severity(StrEnum):
    """Worst first."""

    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class Code(StrEnum):
    INVALID_RULE = "InvalidRule"
    SUSPECT_EXPRESSION = "SuspectExpression"
    POOLS_ALWAYS_TIE = "PoolsAlwaysTie"
    SHADOWED_POOL = "ShadowedPool"
    UNUSED_ORDER = "UnusedOrder"

    TRESPASSING = "Trespassing"
    PRECEDENCE_TIE = "PrecedenceTie"
    POLICY_CONFLICT = "PolicyConflict"
    PIN_MISSING = "PinMissing"
    PIN_ERASED = "PinErased"
    PIN_STALE = "PinStale"
    PIN_ORPHANED = "PinOrphaned"
    PIN_NODE_GONE = "PinNodeGone"
    PIN_NOT_ROLLED_OUT = "PinNotRolledOut"
    PIN_UNREADABLE = "PinUnreadable"
    UNCLAIMED_ON_CLOSED_POOL = "UnclaimedOnClosedPool"
    EMPTY_POOL = "EmptyPool"
    UNUSED_MATCHER = "UnusedMatcher"
    OWNERS_WAITING = "OwnersWaiting"
    BORROWER_CAN_PREEMPT = "BorrowerCanPreempt"
    EXPIRED_HOLD = "ExpiredHold"
    UNKNOWN = "Unknown"

    @property
    def severity(self) -> Severity:
        errors = (Code.INVALID_RULE, Code.TRESPASSING, Code.PRECEDENCE_TIE, Code.POLICY_CONFLICT)
        return Severity.ERROR if self in errors or self.startswith("Pin") else Severity.WARNING


class Finding(Item):
    code: Code
    severity: Severity
    kind: str | None
    namespace: str | None
    name: str | None
    message: str
    """What is wrong, and what to do."""
    file: str | None
    line: int | None


def finding(code: Code, kind: str, namespace: str, name: str, message: str, rule: Location | None) -> Finding:
    file, line = rule or (None, None)
    return Finding(code, code.severity, kind or None, namespace or None, name or None, message, file, line or None)


class Difference(Item):
    kind: str
    namespace: str | None
    name: str
    field: str
    before: Any
    after: Any
    file: str | None = None
    line: int | None = None
    """Of the current rule that is behind it, where there is one."""
    workload: str | UnsetType | None = UNSET
    """Of a pod."""
    effect: str | UnsetType = UNSET
    """Of a changed pin: Pinned, Moved, Restarted, Unpinned or Refused."""
    restarts: int | Unknown | UnsetType | None = UNSET
