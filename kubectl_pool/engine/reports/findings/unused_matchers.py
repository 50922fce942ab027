"""Finds the matchers of pools or of teams that match nothing in the cluster."""

from collections.abc import Callable, Iterator, Sequence

from kubectl_pool.core.kinds import NAMESPACE, POD
from kubectl_pool.core.metadata import labels_of, name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.selectors import EVERYTHING
from kubectl_pool.core.unknown import Answer
from kubectl_pool.core.workloads.table import KNOWN_WORKLOADS
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.pools.matcher_index import MatcherIndex
from kubectl_pool.model.findings import Finding, FindingCode, finding
from kubectl_pool.model.rules import ClaimantT, Matcher


def unused_matchers(
    view: ClusterView,
    index: MatcherIndex[ClaimantT],
    matches: Callable[[Matcher, Pod], Answer],
    pods: Sequence[Pod],
) -> Iterator[Finding]:
    unused = {matcher: rule for rule, matcher in index.matchers}
    for pod in pods:
        if not unused:
            return
        for _, matcher in index.candidates(pod):
            if matcher in unused and matches(matcher, pod) is not False:
                del unused[matcher]
    if view.snapshot.lacks_any((POD, *KNOWN_WORKLOADS)):
        return
    namespaces, in_use = view.snapshot.of(NAMESPACE), set(map(namespace_of, pods))
    for matcher, rule in unused.items():
        message = "this matcher matches no pod and no workload at present; remove it if none is expected"
        if namespaces.complete and (matcher.namespaces or matcher.namespace_selector):
            selector = matcher.namespace_selector or EVERYTHING
            selected = (name_of(each) for each in namespaces.items if selector.matches(labels_of(each)))
            if not (reached := set(filter(matcher.admits, selected))):
                message = "this matcher matches no namespace; check its spelling, or remove it"
            elif reached.isdisjoint(in_use):
                continue  # its namespaces exist, and are only idle
        yield finding(FindingCode.UNUSED_MATCHER, type(rule).__name__, "", rule.name, message, matcher.location)
