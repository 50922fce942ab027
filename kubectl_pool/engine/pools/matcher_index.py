"""Finds the few matchers that could hold for a pod, so that a hundred pools cost little more than eight."""

from collections.abc import Iterator

from kubectl_pool.core.metadata import annotations_of, labels_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.model.policy import Matcher, Policy, Pool

_Trait = tuple[str, str, str]


class MatcherIndex:
    """The pools' matchers, indexed by a trait that each needs a pod to have, such as a label or a namespace."""

    def __init__(self, policy: Policy) -> None:
        self._matchers = [(pool, matcher) for pool in policy.pools.values() for matcher in pool.pods]
        self._by_trait: dict[_Trait, list[int]] = {}
        self._always: list[int] = []
        self._reads_node_selector = any(matcher.node_selector for _, matcher in self._matchers)
        for position, (_, matcher) in enumerate(self._matchers):
            traits = _necessary_traits(matcher)
            for trait in traits:
                self._by_trait.setdefault(trait, []).append(position)
            if not traits:
                self._always.append(position)

    def candidates(self, pod: Pod) -> list[tuple[Pool, Matcher]]:
        """Returns every matcher that could hold for the pod, with its pool, in order of precedence."""
        positions = [position for trait in self._traits(pod) for position in self._by_trait.get(trait, ())]
        return [self._matchers[position] for position in sorted(positions + self._always)]

    def _traits(self, pod: Pod) -> Iterator[_Trait]:
        yield "namespace", "", namespace_of(pod)
        for key, value in annotations_of(pod).items():
            yield "annotation", key, value
        for key, value in labels_of(pod).items():
            yield "label", key, value
        for key, value in pod.get("spec", {}).get("nodeSelector", {}).items() if self._reads_node_selector else ():
            yield "nodeSelector", key, value


def _necessary_traits(matcher: Matcher) -> set[_Trait]:
    """Returns traits of which a pod must have at least one to match. An empty set means that any pod may."""
    for place, pairs in (("annotation", matcher.annotations), ("nodeSelector", matcher.node_selector)):
        if pairs:
            return {(place, *min(pairs.items()))}
    for requirement in matcher.label_selector.requirements if matcher.label_selector else ():
        if requirement.operator == "In":
            return {("label", requirement.key, value) for value in requirement.values}
    if any(wildcard in glob for glob in matcher.namespaces for wildcard in "*?["):
        return set()
    return {("namespace", "", namespace) for namespace in matcher.namespaces}
