"""The required terms of a pod's affinity to other pods, and of its anti-affinity."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.objects import Labels, Pod, PodAffinityTerm
from kubectl_pool.core.pods.node_affinity import REQUIRED
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.unknown import UNKNOWN, Answer, Unknown

Direction = Literal["podAffinity", "podAntiAffinity"]
NamespaceLabels = Callable[[str], Labels | Unknown]
"""Returns the labels of the namespace of that name."""


class AffinityTerm(NamedTuple):
    """One term of pod affinity or anti-affinity, parsed so that it can be matched against many pods."""

    topology_key: str
    selector: Selector | None
    """The labels of the pods that the term is about. None matches no pod."""
    namespaces: frozenset[str]
    namespace_selector: Selector | None
    """Selects namespaces in addition to `namespaces`. None adds none, and an empty selector adds all."""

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
    """Returns the pod's required terms. The API server has already merged `matchLabelKeys` into their selectors."""
    terms = []
    for term in raw_terms(pod, direction):
        selector = Selector.from_structured(term["labelSelector"]) if "labelSelector" in term else None
        by_labels = Selector.from_structured(term["namespaceSelector"]) if "namespaceSelector" in term else None
        by_name = term.get("namespaces") or ([] if by_labels else [namespace_of(pod)])
        terms.append(AffinityTerm(term["topologyKey"], selector, frozenset(by_name), by_labels))
    return terms
