"""What `explain` reports."""

from msgspec import UNSET, Struct, UnsetType

from kubectl_pool.model.capacity import Loan, Usage
from kubectl_pool.model.policy import Mode
from kubectl_pool.model.reports import Item, Standing, Unknown


class RuleVerdict(Struct):
    pool: str
    file: str
    line: int
    precedence: int
    outcome: str
    """Won, Outranked, LostTie or Unknown."""


class Neighbour(Struct):
    pod: str
    key: str
    """The order key that parts the two."""


class PinState(Struct, rename="camel"):
    workload: str
    target: str
    mode: Mode
    policy: str | None
    in_force: bool
    """Whether the workload's template still has the pin."""
    rolled_out: bool | None
    """Whether this pod, or every pod of the workload, has it."""


class BudgetState(Struct, rename="camel"):
    name: str
    disruptions_allowed: int | None


class NodeFit(Struct):
    name: str
    pool: str | None
    fits: bool | None
    reasons: list[str]
    standing: Standing
    """What the pod would be there, by the lending rules."""


class ReasonGroup(Struct):
    reason: str
    nodes: list[str]


class PodExplanation(Item):
    """Of a pod, or of the next pod that a workload would create."""

    kind: str
    name: str
    namespace: str
    node: str | None
    phase: str | None
    priority: int | Unknown | None
    home: str | Unknown | None
    host: str | Unknown | None
    standing: Standing
    workload: str | Unknown | None
    rules: list[RuleVerdict]
    requests: dict[str, int | float]
    pin: PinState | Unknown | None
    services: list[str] | Unknown | None
    budgets: list[BudgetState] | Unknown | None
    notes: list[str]
    nodes: list[NodeFit] | Unknown | None
    obstacles: list[ReasonGroup]
    pool: str | Unknown | UnsetType | None = UNSET
    rank: int | Unknown | UnsetType | None = UNSET
    ranked: int | UnsetType = UNSET
    behind: Neighbour | UnsetType = UNSET
    ahead_of: Neighbour | UnsetType = UNSET
    replicas: int | UnsetType | None = UNSET
    pods: dict[str, int] | Unknown | UnsetType | None = UNSET
    """How many of a workload's pods have each standing."""


class NodeExplanation(Item):
    kind: str
    name: str
    pool: str | Unknown | None
    ready: bool
    cordoned: bool
    resources: dict[str, Usage]
    loans: list[Loan] | Unknown | None
    rules: list[RuleVerdict]
    taints: list[str]
    pods: dict[str, int] | Unknown | None
