"""Indexes by label, so that judging one pod takes time in proportion to the pods that concern it, not to all pods."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.affinity import AffinityTerm, affinity_terms, raw_terms
from kubectl_pool.core.pods.state import unique_name
from kubectl_pool.core.selectors import Requirement, Selector

Placement = tuple[Pod, NodeInfo]
_Placements = dict[str, Placement]


class PlacementIndex:
    """The pods that are on nodes, by name, by namespace and by label.

    Pods are found by namespace and name, so that a StatefulSet's new pod takes the place of its old one.
    """

    def __init__(self) -> None:
        self._by_namespace: dict[str, _Placements] = {}
        self._by_label: dict[str, dict[str, _Placements]] = {}
        """By key and then by value. A key is indexed only once a selector has asked for it."""

    def get(self, pod: Pod) -> Placement | None:
        return self._by_namespace.get(namespace_of(pod), {}).get(unique_name(pod))

    def add(self, pod: Pod, info: NodeInfo) -> None:
        name = unique_name(pod)
        for group in self._groups_of(pod):
            group[name] = pod, info

    def remove(self, pod: Pod) -> None:
        name = unique_name(pod)
        added, _ = self._by_namespace[namespace_of(pod)][name]
        for group in self._groups_of(added):
            del group[name]

    def candidates(self, namespaces: Iterable[str] | None, selector: Selector | None = None) -> list[Placement]:
        """Returns at least the pods in these namespaces that the selector matches. None stands for all namespaces."""
        names = self._by_namespace if namespaces is None else namespaces
        choices = [self._with_label(each) for each in _demanded_labels(selector)]
        if namespaces is not None or not choices:
            choices.append([self._by_namespace.get(name, {}) for name in names])
        fewest = min(choices, key=lambda groups: sum(map(len, groups)))
        return [placement for group in fewest for placement in group.values()]

    def _with_label(self, requirement: Requirement) -> list[_Placements]:
        key = requirement.key
        if key not in self._by_label:
            by_value = self._by_label[key] = {}
            for group in self._by_namespace.values():
                for name, placement in group.items():
                    if (value := labels_of(placement[0]).get(key)) is not None:
                        by_value.setdefault(value, {})[name] = placement
        return [self._by_label[key].get(value, {}) for value in dict.fromkeys(requirement.values)]

    def _groups_of(self, pod: Pod) -> Iterator[_Placements]:
        yield self._by_namespace.setdefault(namespace_of(pod), {})
        labels = labels_of(pod)
        for key, by_value in self._by_label.items():
            if key in labels:
                yield by_value.setdefault(labels[key], {})


class HeldTerm:
    """A term of required anti-affinity, and how many pods that have it are in each topology domain."""

    def __init__(self, term: AffinityTerm) -> None:
        self.term = term
        self.text = str(term)
        self.counts: Counter[str] = Counter()
        self.pods_by_node: dict[str, dict[str, Pod]] = {}


class AntiAffinityIndex:
    """The terms of required anti-affinity that pods have, by a label that each demands of the pods it keeps away."""

    def __init__(self) -> None:
        self._held: dict[AffinityTerm, HeldTerm] = {}
        self._by_label: dict[tuple[str, str] | None, list[HeldTerm]] = {}
        """None has the terms that demand no particular label."""
        self._parsed: dict[tuple[bytes, str], list[HeldTerm]] = {}

    def terms_of(self, pod: Pod) -> Sequence[HeldTerm]:
        """Returns the pod's own terms. Replicas have the same ones, which are parsed only once."""
        if not (raw := raw_terms(pod, "podAntiAffinity")):
            return ()
        key = msgspec.json.encode(raw), namespace_of(pod)
        if key not in self._parsed:
            self._parsed[key] = [self._held_term(term) for term in affinity_terms(pod, "podAntiAffinity")]
        return self._parsed[key]

    def count(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        """Notes that the pod has come to the node (+1) or left it (-1)."""
        for held in self.terms_of(pod):
            if (domain := info.labels.get(held.term.topology_key)) is not None:
                held.counts[domain] += delta
                if delta > 0:
                    held.pods_by_node.setdefault(info.name, {})[unique_name(pod)] = pod
                else:
                    held.pods_by_node[info.name].pop(unique_name(pod), None)  # a pod may have a term twice

    def candidates(self, pod: Pod) -> list[HeldTerm]:
        """Returns at least the terms that match the pod, among those that some pod on a node has had."""
        labels = (None, *labels_of(pod).items())
        return [held for label in labels for held in self._by_label.get(label, ()) if held.counts]

    def _held_term(self, term: AffinityTerm) -> HeldTerm:
        if term not in self._held:
            self._held[term] = HeldTerm(term)
            choices = [[(each.key, value) for value in set(each.values)] for each in _demanded_labels(term.selector)]
            rarest = min(choices, key=lambda labels: sum(len(self._by_label.get(x, ())) for x in labels), default=None)
            for label in rarest or (None,):
                self._by_label.setdefault(label, []).append(self._held[term])
        return self._held[term]


def _demanded_labels(selector: Selector | None) -> list[Requirement]:
    """Returns the requirements that only a pod with one of some listed labels can meet."""
    return [each for each in selector.requirements if each.operator == "In"] if selector else []
