"""The filter for pod affinity and anti-affinity."""

from collections import Counter
from collections.abc import Iterator

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pod_affinity import AffinityTerm, affinity_terms
from kubectl_pool.core.pods import display_name
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.reasons import Cause, Filter, Reason
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster


class InterPodFilter(Filter):
    """Checks the pod's own required terms, and the anti-affinity that the pods already placed have against it."""

    def __init__(self, pod: Pod, cluster: SimulatedCluster) -> None:
        self._pod = pod
        self._cluster = cluster
        self._has_unknown_match = False
        self._affinity_terms = affinity_terms(pod, "podAffinity")
        self._anti_affinity_terms = affinity_terms(pod, "podAntiAffinity")
        self._wanted: Counter[tuple[str, str]] = Counter()
        self._unwanted: dict[AffinityTerm, Counter[str]] = {term: Counter() for term in self._anti_affinity_terms}
        self._others_terms = {term for term in cluster.anti_affinity_counts if self._matches(term, pod)}
        self._matches_own_terms = all(self._matches(term, pod) for term in self._affinity_terms)

        terms = self._affinity_terms + self._anti_affinity_terms
        self._namespaces = (
            None if any(term.namespace_selector for term in terms) else {n for t in terms for n in t.namespaces}
        )
        for other, info in cluster.placements(self._namespaces):
            self._count(other, info, 1)

    def moved(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        self._count(pod, info, delta)
        terms = (term for term in affinity_terms(pod, "podAntiAffinity") if term in self._cluster.anti_affinity_counts)
        self._others_terms.update(term for term in terms if self._matches(term, self._pod))

    def reasons(self, info: NodeInfo) -> Iterator[Reason]:
        if self._has_unknown_match:
            yield Reason.unknown("a namespaceSelector in pod affinity needs namespaces that could not be read")
        if self._affinity_terms:
            yield from self._affinity(info)
        for term, counts in self._unwanted.items():
            if counts[domain := info.labels.get(term.topology_key, "")] and term.topology_key in info.labels:
                text = f"its anti-affinity rules out a {term.topology_key} that has a {term}"
                yield Reason(Cause.POD_ANTI_AFFINITY, text, f"{domain} has {counts[domain]}")
        for term in self._others_terms:
            if (
                term.topology_key in info.labels
                and self._cluster.anti_affinity_counts[term][info.labels[term.topology_key]]
            ):
                text = f"another pod's anti-affinity keeps a {term} out of its {term.topology_key}"
                yield Reason(Cause.OTHERS_ANTI_AFFINITY, text, self._holder(term, info))

    def _affinity(self, info: NodeInfo) -> Iterator[Reason]:
        # The first pod of a group that wants to be together may go anywhere, or none of them could ever start.
        is_first = self._matches_own_terms and not self._wanted.total()
        for term in self._affinity_terms:
            text = f"its affinity needs a {term.topology_key} that has a {term}"
            if term.topology_key not in info.labels:
                yield Reason(Cause.POD_AFFINITY, text, "the node lacks that label")
            elif not is_first and not self._wanted[term.topology_key, info.labels[term.topology_key]]:
                pods = self._cluster.snapshot.pods
                seen_all = pods.complete or (self._namespaces is not None and all(map(pods.covers, self._namespaces)))
                yield (
                    Reason(Cause.POD_AFFINITY, text)
                    if seen_all and not self._has_unknown_match
                    else Reason.unknown(text)
                )

    def _count(self, other: Pod, info: NodeInfo, delta: int) -> None:
        # One pod must satisfy all the affinity terms together, but any one anti-affinity term is enough.
        if self._affinity_terms and all(self._matches(term, other) for term in self._affinity_terms):
            for key in (term.topology_key for term in self._affinity_terms if term.topology_key in info.labels):
                self._wanted[key, info.labels[key]] += delta
        for term, counts in self._unwanted.items():
            if term.topology_key in info.labels and self._matches(term, other):
                counts[info.labels[term.topology_key]] += delta

    def _matches(self, term: AffinityTerm, pod: Pod) -> bool:
        answer = term.matches(pod, self._cluster.namespace_labels)
        self._has_unknown_match |= answer is UNKNOWN
        return answer is True

    def _holder(self, term: AffinityTerm, info: NodeInfo) -> str:
        """Says who has the anti-affinity term.

        Only a pod on the node itself is named, to avoid scanning the cluster.
        """
        for other in info.pods_with_required_anti_affinity:
            if term in affinity_terms(other, "podAntiAffinity"):
                return f"{display_name(other)} has it"
        return f"a pod in {info.labels[term.topology_key]} has it"
