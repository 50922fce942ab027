"""Required inter-pod affinity terms."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.node_affinity import REQUIRED
from kubectl_pool.core.objects import Labels, Pod, PodAffinityTerm
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.unknown import UNKNOWN, Answer, Unknown

Direction = Literal["podAffinity", "podAntiAffinity"]
NamespaceLabels = Callable[[str], Labels | Unknown]
"""Returns the labels of the namespace of that name."""


class AffinityTerm(NamedTuple):
    topology_key: str
    selector: Selector | None
    """None matches no pod."""
    namespaces: frozenset[str]
    namespace_selector: Selector | None
    """None adds no namespace, and an empty one adds all."""

    def matches(self, pod: Pod, namespace_labels: NamespaceLabels) -> Answer:
        if self.selector is None or not self.selector.matches(labels_of(pod)):
            return False
        if namespace_of(pod) in self.namespaces:
            return True
        if self.namespace_selector is None:
            return False
        labels = namespace_labels(namespace_of(pod)) if self.namespace_selector.requirements else {}
        return UNKNOWN if labels is UNKNOWN else self.namespace_selector.matches(labels)

    def __str__(self) -> str:
        if self.selector is None:
            return "pod of a term with no labelSelector"
        return f"pod with {self.selector}" if self.selector.requirements else "pod"


def raw_terms(pod: Pod, direction: Direction) -> list[PodAffinityTerm]:
    return pod.get("spec", {}).get("affinity", {}).get(direction, {}).get(REQUIRED, [])


def affinity_terms(pod: Pod, direction: Direction) -> list[AffinityTerm]:
    """`matchLabelKeys` is not read here: the API server folds it into the selector when it admits the pod."""
    terms = []
    for term in raw_terms(pod, direction):
        selector = Selector.from_structured(term["labelSelector"]) if "labelSelector" in term else None
        by_labels = Selector.from_structured(term["namespaceSelector"]) if "namespaceSelector" in term else None
        by_name = term.get("namespaces") or ([] if by_labels else [namespace_of(pod)])
        terms.append(AffinityTerm(term["topologyKey"], selector, frozenset(by_name), by_labels))
    return terms
