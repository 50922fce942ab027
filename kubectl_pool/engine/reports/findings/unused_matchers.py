"""Finds the matchers of pools or of teams that match nothing in the cluster."""

from collections.abc import Callable, Iterable, Iterator

from kubectl_pool.core.kinds import POD
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.unknown import Answer
from kubectl_pool.core.workload_kinds import KNOWN_WORKLOADS
from kubectl_pool.engine.pools.matcher_index import MatcherIndex
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.model.findings import Finding, FindingCode, finding
from kubectl_pool.model.policy import ClaimantT, Matcher


def unused_matchers(
    membership: Membership,
    index: MatcherIndex[ClaimantT],
    matches: Callable[[Matcher, Pod], Answer],
    pods: Iterable[Pod],
) -> Iterator[Finding]:
    unused = {matcher: rule for rule, matcher in index.matchers}
    for pod in pods:
        if not unused:
            return
        for _, matcher in index.candidates(pod):
            if matcher in unused and matches(matcher, pod) is not False:
                del unused[matcher]
    saw_all = not membership.snapshot.lacks_any((POD, *KNOWN_WORKLOADS))
    for matcher, rule in unused.items() if saw_all else ():
        message = "this matcher matches no pod and no workload; check its spelling, or remove it"
        yield finding(FindingCode.UNUSED_MATCHER, type(rule).__name__, "", rule.name, message, matcher.location)
