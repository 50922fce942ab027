"""The nodes that an autoscaler would add, as far as that is known before they exist."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import KarpenterNodePool, Labels, ResourceList, SelectorRequirement, Taint
from kubectl_pool.core.pods.state import is_terminating
from kubectl_pool.core.quantities import nanos
from kubectl_pool.core.selectors import Requirement

KARPENTER_LABEL = "karpenter.sh/nodepool"
HOSTNAME_LABEL = "kubernetes.io/hostname"

_SET_BY_PROVIDER = (
    *("kubernetes.io/os", "kubernetes.io/arch", "node.kubernetes.io/instance-type", "node.kubernetes.io/windows-build"),
    *("beta.kubernetes.io/", "failure-domain.beta.kubernetes.io/", "topology.", "karpenter.sh/capacity-type"),
    *("karpenter.k8s.aws/", "karpenter.azure.com/", "eks.amazonaws.com/instance-"),
)
"""The prefixes of the labels that any new node may have, with values that only its provider knows."""


@dataclass(frozen=True)
class NewNodes:
    """A description of the nodes that an autoscaler adds to one of its groups."""

    source: str
    """Where the description comes from, in words."""
    labels: Labels
    """The labels that every such node has."""
    requirements: tuple[Requirement, ...] = ()
    """What is known of the labels whose values differ from node to node."""
    taints: tuple[Taint, ...] = ()
    allocatable: ResourceList = field(default_factory=dict)
    """The size of a node. If there is any, a node has no device that is not in here. Other resources are open."""

    def labels_meeting(self, demands: Iterable[Requirement]) -> dict[str, str] | None:
        """Returns labels that such a node may have and that meet all the demands, or None if there are none."""
        by_key: dict[str, list[Requirement]] = {}
        for requirement in (*self.requirements, *demands):
            by_key.setdefault(requirement.key, []).append(requirement)
        labels = {HOSTNAME_LABEL: "new-node", **self.labels}
        for key, requirements in by_key.items():
            options = ({} if value is None else {key: value} for value in self._values(key, labels, requirements))
            if (found := next((each for each in options if all(r.matches(each) for r in requirements)), None)) is None:
                return None
            labels |= found
        return labels

    def values_of(self, key: str, demands: Sequence[Requirement]) -> set[str] | None:
        """Returns the values of a label on such nodes as meet the demands, or None if it may have any, or none."""
        requirements = [each for each in (*self.requirements, *demands) if each.key == key]
        if key not in self.labels and all(each.operator != "In" for each in requirements):
            return None
        values = filter(None, self._values(key, self.labels, requirements))
        return {value for value in values if self.labels_meeting((*demands, Requirement(key, "In", (value,))))}

    def unconfirmed(self, labels: Labels) -> list[str]:
        """Returns those of a node's labels that tell its machine type, and that this description does not mention."""
        mentioned = {*self.labels, *(requirement.key for requirement in self.requirements)}
        return sorted(f"{key}={value}" for key, value in labels.items() if "/instance-" in key and key not in mentioned)

    def _values(self, key: str, fixed: Labels, requirements: Sequence[Requirement]) -> list[str | None]:
        """Returns enough of the label's possible values to meet the requirements if any value can. None is absence."""
        if key in fixed:
            return [fixed[key]]
        if not key.startswith(_SET_BY_PROVIDER) and all(each.key != key for each in self.requirements):
            return [None]
        named = [value for each in requirements for value in each.values]
        neighbours = (
            str(int(value) + step) for value in named if value.removeprefix("-").isdecimal() for step in (-1, 1)
        )
        return [*named, *neighbours, "other", None]


def karpenter_nodes(node_pool: KarpenterNodePool) -> NewNodes | None:
    """Returns the nodes that a NodePool adds for Pending pods, or None if it is static, at its limit or deleted."""
    spec, used = node_pool.get("spec", {}), node_pool.get("status", {}).get("resources", {})
    # A limit of zero on a device only rules out the nodes that have it.
    limits = {name: limit for name, limit in spec.get("limits", {}).items() if "/" not in name or nanos(limit)}
    is_full = any(nanos(used.get(name, 0)) >= nanos(limit) for name, limit in limits.items())
    if "replicas" in spec or is_full or is_terminating(node_pool):
        return None
    template, name = spec.get("template", {}), name_of(node_pool)
    own = {KARPENTER_LABEL: name, "karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
    return NewNodes(
        f'Karpenter NodePool "{name}"',
        template.get("metadata", {}).get("labels", {}) | own,
        tuple(map(_requirement, template.get("spec", {}).get("requirements", ()))),
        tuple(template.get("spec", {}).get("taints", ())),
    )


def _requirement(written: SelectorRequirement) -> Requirement:
    """Returns a NodePool's requirement in Kubernetes' operators, which say Karpenter's Gte and Lte with Gt and Lt."""
    requirement = Requirement.of(written)
    if requirement.operator in ("Gte", "Lte") and "".join(requirement.values).isdecimal():
        bound = int(requirement.values[0]) + (-1 if requirement.operator == "Gte" else 1)
        return Requirement(requirement.key, requirement.operator[:2], (str(bound),))
    return requirement
