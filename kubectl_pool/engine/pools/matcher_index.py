"""Narrows the pools' matchers to those worth trying on a pod, so that a hundred pools cost little more than eight."""

from collections.abc import Iterator

from kubectl_pool.core.metadata import annotations_of, labels_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.model.policy import Matcher, Policy, Pool

_Fact = tuple[str, str, str]


class ClaimIndex:
    def __init__(self, policy: Policy) -> None:
        self._claims = [(pool, matcher) for pool in policy.pools.values() for matcher in pool.pods]
        self._by_fact: dict[_Fact, list[int]] = {}
        self._always: list[int] = []
        for position, (_, matcher) in enumerate(self._claims):
            facts = _one_of_which_it_needs(matcher)
            for fact in facts:
                self._by_fact.setdefault(fact, []).append(position)
            if not facts:
                self._always.append(position)

    def candidates(self, pod: Pod) -> list[tuple[Pool, Matcher]]:
        """Strongest pool first. No other matcher can hold."""
        positions = [position for fact in _facts(pod) for position in self._by_fact.get(fact, ())]
        return [self._claims[position] for position in sorted(positions + self._always)]


def _facts(pod: Pod) -> Iterator[_Fact]:
    yield "namespace", "", namespace_of(pod)
    for key, value in annotations_of(pod).items():
        yield "annotation", key, value
    for key, value in labels_of(pod).items():
        yield "label", key, value
    for key, value in pod.get("spec", {}).get("nodeSelector", {}).items():
        yield "nodeSelector", key, value


def _one_of_which_it_needs(matcher: Matcher) -> set[_Fact]:
    for place, pairs in (("annotation", matcher.annotations), ("nodeSelector", matcher.node_selector)):
        if pairs:
            return {(place, *min(pairs.items()))}
    for requirement in matcher.label_selector.requirements if matcher.label_selector else ():
        if requirement.operator == "In":
            return {("label", requirement.key, value) for value in requirement.values}
    if any(wildcard in glob for glob in matcher.namespaces for wildcard in "*?["):
        return set()
    return {("namespace", "", namespace) for namespace in matcher.namespaces}
