"""The filter for pod affinity and anti-affinity."""

from collections import Counter
from collections.abc import Iterator

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.affinity import AffinityTerm, affinity_terms
from kubectl_pool.core.pods.state import display_name, pod_id
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.indexes import HeldTerm
from kubectl_pool.engine.fit.reasons import Cause, Filter, Reason
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster


class InterPodFilter(Filter):
    """Checks the pod's own required terms, and the anti-affinity that the pods already placed have against it."""

    def __init__(self, pod: Pod, cluster: SimulatedCluster) -> None:
        self._pod = pod
        self._cluster = cluster
        self._has_unknown_match = self._is_skipped = False
        self._nominated = 0
        self._affinity_terms = affinity_terms(pod, "podAffinity")
        self._wanted: Counter[tuple[str, str]] = Counter()
        self._unwanted = {held: Counter[str]() for held in cluster.anti_affinity.terms_of(pod)}
        self._others_terms = {held for held in cluster.anti_affinity.candidates(pod) if self._matches(held.term, pod)}
        self._matches_own_terms = all(self._matches(term, pod) for term in self._affinity_terms)

        # A pod must match all the affinity terms, so the candidates of the first are enough.
        terms = [*self._affinity_terms[:1], *(held.term for held in self._unwanted)]
        found = (each for term in terms for each in cluster.placements.candidates(_namespaces(term), term.selector))
        for other, info in {pod_id(placement[0]): placement for placement in found}.values():
            self._count(other, info, 1)

    def moved(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        self._count(pod, info, delta)
        for held in self._cluster.anti_affinity.terms_of(pod):
            if held.counts and held not in self._others_terms and self._matches(held.term, self._pod):
                self._others_terms.add(held)

    def nominated(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        """The scheduler skips this filter if no term concerns the pod, and then misses those of nominated pods too."""
        if delta > 0 and not self._nominated:
            has_own_terms = self._affinity_terms or self._unwanted
            self._is_skipped = not has_own_terms and not any(held.counts.total() for held in self._others_terms)
        self._nominated += delta
        if not self._is_skipped:
            self._cluster.anti_affinity.count(pod, info, delta)
            self.moved(pod, info, delta)

    def reasons(self, info: NodeInfo) -> Iterator[Reason]:
        if self._has_unknown_match:
            yield Reason.unknown("a namespaceSelector in pod affinity needs namespaces that could not be read")
        if self._affinity_terms:
            yield from self._affinity(info)
        for held, counts in self._unwanted.items():
            key = held.term.topology_key
            if key in info.labels and counts[domain := info.labels[key]]:
                text = f"its anti-affinity rules out a {key} that has a {held.text}"
                yield Reason(Cause.POD_ANTI_AFFINITY, text, f"{domain} has {counts[domain]}")
        for held in self._others_terms:
            key = held.term.topology_key
            if key in info.labels and held.counts[info.labels[key]]:
                text = f"another pod's anti-affinity keeps a {held.text} out of its {key}"
                yield Reason(Cause.OTHERS_ANTI_AFFINITY, text, _holder(held, info))

    def _affinity(self, info: NodeInfo) -> Iterator[Reason]:
        # The first pod of a group that wants to be together may go anywhere, or none of them could ever start.
        is_first = self._matches_own_terms and not self._wanted.total()
        for term in self._affinity_terms:
            text = f"its affinity needs a {term.topology_key} that has a {term}"
            if term.topology_key not in info.labels:
                yield Reason(Cause.POD_AFFINITY, text, "the node lacks that label")
            elif not is_first and not self._wanted[term.topology_key, info.labels[term.topology_key]]:
                is_sure = self._saw_all_wanted_pods() and not self._has_unknown_match
                yield Reason(Cause.POD_AFFINITY, text) if is_sure else Reason.unknown(text)

    def _saw_all_wanted_pods(self) -> bool:
        pods, wanted = self._cluster.snapshot.pods, map(_namespaces, self._affinity_terms)
        return pods.complete or all(names is not None and all(map(pods.covers, names)) for names in wanted)

    def _count(self, other: Pod, info: NodeInfo, delta: int) -> None:
        # One pod must satisfy all the affinity terms together, but any one anti-affinity term is enough.
        if self._affinity_terms and all(self._matches(term, other) for term in self._affinity_terms):
            for key in (term.topology_key for term in self._affinity_terms if term.topology_key in info.labels):
                self._wanted[key, info.labels[key]] += delta
        for held, counts in self._unwanted.items():
            if held.term.topology_key in info.labels and self._matches(held.term, other):
                counts[info.labels[held.term.topology_key]] += delta

    def _matches(self, term: AffinityTerm, pod: Pod) -> bool:
        answer = term.matches(pod, self._cluster.namespace_labels)
        self._has_unknown_match |= answer is UNKNOWN
        return answer is True


def _holder(held: HeldTerm, info: NodeInfo) -> str:
    """Says who has the anti-affinity term. Only a pod on the node itself is named."""
    for pod in held.pods_by_node.get(info.name, {}).values():
        return f"{display_name(pod)} has it"
    return f"a pod in {info.labels[held.term.topology_key]} has it"


def _namespaces(term: AffinityTerm) -> frozenset[str] | None:
    """Returns the namespaces in which the term may match pods, or None if that may be any."""
    return None if term.namespace_selector else term.namespaces
