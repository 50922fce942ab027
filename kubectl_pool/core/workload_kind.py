"""What there is to know about a kind of workload. `workload_kinds.py` holds the answers for each kind."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from kubectl_pool.core.fields import FieldPath, value_at
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Workload


class PodRole(StrEnum):
    """What the pods of a workload are to it."""

    REPLICAS = "Replicas"
    """Each is replaced when it is lost."""
    PER_NODE = "PerNode"
    """There is one on each node. Such pods have the standing System, and are pinned only when the user names them."""


class Lifetime(Enum):
    """When a workload has pods."""

    CONTINUOUS = auto()
    """It has them for as long as it exists."""
    UNTIL_COMPLETE = auto()
    """It has them until their work is done. Its template can change only while it is suspended and has not started."""
    SCHEDULED = auto()
    """It has them at set times, so it uses no room between its runs."""


class RolloutStyle(Enum):
    """How a controller replaces the pods that exist when their template changes."""

    NONE = auto()
    """It does not replace them. Only pods that it creates later have the new template."""
    SURGE = auto()
    """It adds new pods and removes old ones, within the maxSurge and maxUnavailable of `spec.strategy`."""
    ORDINAL = auto()
    """Its pods have fixed, numbered names. It replaces one at a time, from the last down to its partition."""
    PER_NODE = auto()
    """It replaces the pod on each node, and deletes those on nodes that the template no longer selects."""
    OTHER = auto()
    """It replaces them in an order that we do not model, so only the state at the end is checked."""


class ApiNames(NamedTuple):
    """How the API and kubectl name a kind. Knowing this saves us discovery, and lets a dump use the same names."""

    version: str
    plural: str
    short_names: tuple[str, ...] = ()


class RolloutCounts(NamedTuple):
    """The fields of `status` that count a workload's pods during a rollout."""

    updated: str = "updatedReplicas"
    available: str = "availableReplicas"
    total: str = "replicas"


ReplicaCount = Callable[[Workload], int | None]
"""Returns how many pods a workload wants while it runs, or None if it states no number."""


def count_at(*path: str, default: int | None = None) -> ReplicaCount:
    """Returns a `ReplicaCount` that reads one field."""
    return lambda workload: value if isinstance(value := value_at(workload, *path), int) else default


@dataclass(frozen=True)
class WorkloadKind:
    """What we know of one group and kind. The defaults are what we assume of a kind that we do not know."""

    kind: GroupKind
    api: ApiNames | None = None
    template: FieldPath = ("spec", "template")
    """Where its pod template is."""
    template_reference: FieldPath | None = None
    """Where it may name another workload, whose template it then uses in place of its own."""
    pods: PodRole = PodRole.REPLICAS
    lifetime: Lifetime = Lifetime.CONTINUOUS
    replicas: ReplicaCount | None = None
    """None leaves the number to its scale subresource or, if it has none, to `spec.replicas`."""
    child: GroupKind | None = None
    """The kind through which it controls its pods, if it does not control them itself."""
    rollout: RolloutStyle = RolloutStyle.OTHER
    rollout_counts: RolloutCounts | None = None
    """None means that we can't follow its rollouts."""
    revision_label: str | None = None
    """The label in which its controller gives each pod the hash of the template."""
    controller_annotations: tuple[str, ...] = ()
    """The annotations that its controller changes on the workload itself, with no change by a user."""

    @property
    def is_built_in(self) -> bool:
        """Whether every cluster has the kind."""
        return self.kind.group in ("", "apps", "batch")
