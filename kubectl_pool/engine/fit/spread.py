"""The filter for topology spread constraints. Only those that say DoNotSchedule can rule a node out."""

from collections.abc import Iterator, Sequence

import msgspec

from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.nodes.taints import untolerated_taints
from kubectl_pool.core.objects import Pod, SpreadConstraint
from kubectl_pool.core.pods.node_affinity import required_terms
from kubectl_pool.core.pods.state import is_terminating
from kubectl_pool.core.selectors import Selector
from kubectl_pool.engine.fit.node_filters import NodeSelectionFilter
from kubectl_pool.engine.fit.reasons import Cause, Filter, Reason
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster


def spread_filters(pod: Pod, cluster: SimulatedCluster) -> list["SpreadFilter"]:
    constraints = pod["spec"].get("topologySpreadConstraints", ())
    hard = [each for each in constraints if each.get("whenUnsatisfiable") == "DoNotSchedule"]
    return [SpreadFilter(pod, cluster, each, [other["topologyKey"] for other in hard]) for each in hard]


class SpreadFilter(Filter):
    """Checks that placing the pod keeps the skew of one constraint within its maxSkew."""

    def __init__(
        self, pod: Pod, cluster: SimulatedCluster, constraint: SpreadConstraint, all_keys: Sequence[str]
    ) -> None:
        self._key, self._max_skew = constraint["topologyKey"], constraint["maxSkew"]
        self._namespace = namespace_of(pod)
        self._selector = _selector(constraint, pod)
        self._itself = int(self._selector is not None and self._selector.matches(labels_of(pod)))
        self._saw_its_namespace = cluster.snapshot.pods.covers(self._namespace)

        self._domain_of = _domains(pod, cluster, constraint, all_keys)
        self._counts = dict.fromkeys(self._domain_of.values(), 0)
        self._too_few_domains = len(self._counts) < constraint.get("minDomains", 1)
        self._least: int | None = None
        for other, info in cluster.placements.candidates([self._namespace], self._selector):
            self.moved(other, info, 1)

    def moved(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        # An empty selector counts no pod here, though it matches the pod itself and a nominated one.
        if self._selector and self._selector.requirements:
            self.nominated(pod, info, delta)

    def nominated(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        counted = self._selector and self._selector.matches(labels_of(pod))
        if (
            counted
            and info.name in self._domain_of
            and namespace_of(pod) == self._namespace
            and not is_terminating(pod)
        ):
            self._counts[self._domain_of[info.name]] += delta
            self._least = None

    def reasons(self, info: NodeInfo) -> Iterator[Reason]:
        text = f"its spread over {self._key} allows a skew of {self._max_skew}"
        if self._key not in info.labels:
            yield Reason(Cause.SPREAD, text, "the node lacks that label")
        elif self._saw_its_namespace:
            if self._least is None:
                self._least = 0 if self._too_few_domains else min(self._counts.values())
            count = self._counts.get(info.labels[self._key], 0) + self._itself
            if count - self._least > self._max_skew:
                yield Reason(Cause.SPREAD, text, f"{info.labels[self._key]} would have {count} against {self._least}")


def _domains(
    pod: Pod, cluster: SimulatedCluster, constraint: SpreadConstraint, all_keys: Sequence[str]
) -> dict[str, str]:
    """Returns the domain of each node that counts for the constraint, by the node's name."""
    spec, key = pod["spec"], constraint["topologyKey"]
    honors_affinity = constraint.get("nodeAffinityPolicy", "Honor") == "Honor"
    selectors = (spec.get("nodeSelector"), required_terms(spec.get("affinity"))) if honors_affinity else None
    tolerations = spec.get("tolerations", []) if constraint.get("nodeTaintsPolicy") == "Honor" else None
    inputs = msgspec.json.encode((key, all_keys, selectors, tolerations))
    if inputs not in cluster.spread_domains:
        # A node counts only if it has the keys of all the constraints, not just of this one.
        nodes = [info for info in cluster.nodes if all(each in info.labels for each in all_keys)]
        if honors_affinity:
            selection = NodeSelectionFilter(pod)
            nodes = [info for info in nodes if not any(selection.by_labels(info))]
        if tolerations is not None:
            nodes = [info for info in nodes if not untolerated_taints(info.node, tolerations)]
        cluster.spread_domains[inputs] = {info.name: info.labels[key] for info in nodes}
    return cluster.spread_domains[inputs]


def _selector(constraint: SpreadConstraint, pod: Pod) -> Selector | None:
    if "labelSelector" not in constraint:
        return None
    shared = {key: value for key, value in labels_of(pod).items() if key in constraint.get("matchLabelKeys", ())}
    written = Selector.from_structured(constraint["labelSelector"])
    return Selector(written.requirements + Selector.from_labels(shared).requirements)
