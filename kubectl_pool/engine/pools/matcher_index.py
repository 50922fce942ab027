"""Finds the few matchers that could hold for a pod, so that a hundred pools cost little more than eight."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic

from kubectl_pool.core.metadata import annotations_of, labels_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.unsure import Overlay, Unsure, map_seen, overlay_of
from kubectl_pool.model.rules import ClaimantT, Matcher

_Trait = tuple[str, str, str]
_PATHS = {
    "annotation": ("metadata", "annotations"),
    "label": ("metadata", "labels"),
    "nodeSelector": ("spec", "nodeSelector"),
}


class MatcherIndex(Generic[ClaimantT]):
    """The matchers of pools or of teams, indexed by a trait that each needs a pod to have, such as a label.

    Those that need none are indexed by the namespaces in which they can match.
    """

    def __init__(self, rules: Iterable[ClaimantT], lacks_annotation: Callable[[str], bool]) -> None:
        """The rules come in order of precedence. Any pod may have had an annotation that the snapshot lacks."""
        self.matchers: list[tuple[ClaimantT, Matcher]] = [(rule, matcher) for rule in rules for matcher in rule.pods]
        self._by_trait: dict[_Trait, list[int]] = {}
        self._without_traits: list[int] = []
        self._by_namespace: dict[str, list[int]] = {}
        for position, (_, matcher) in enumerate(self.matchers):
            traits = set() if any(map(lacks_annotation, matcher.annotations)) else _necessary_traits(matcher)
            for trait in traits:
                self._by_trait.setdefault(trait, []).append(position)
            if not traits:
                self._without_traits.append(position)
        self._keys = {(place, key) for place, key, _ in self._by_trait}
        self._places = {place for place, _, _ in self._by_trait}

    def candidates(self, pod: Pod) -> list[tuple[ClaimantT, Matcher]]:
        """Returns every matcher that could hold for the pod, with its rule, in order of precedence."""
        positions = [position for trait in self._traits(pod) for position in self._by_trait.get(trait, ())]
        if overlay := overlay_of(pod):
            positions = list(set(positions).union(self._on_unsure_keys(pod, overlay)))
        return [self.matchers[position] for position in sorted(positions + self._in_namespace(namespace_of(pod)))]

    def _on_unsure_keys(self, pod: Pod, overlay: Overlay) -> Iterator[int]:
        """Yields the positions of the matchers that need a trait which an expected pod may turn out to have."""
        maps = {place: map_seen(pod, overlay, *_PATHS[place]) for place in self._places}
        if unsure := {(place, key) for place, key in self._keys if isinstance(maps[place].get(key), Unsure)}:
            yield from (
                each for trait, positions in self._by_trait.items() if trait[:2] in unsure for each in positions
            )

    def _in_namespace(self, namespace: str) -> list[int]:
        """Returns the positions of the matchers that have no other trait, and can match in this namespace."""
        if namespace not in self._by_namespace:
            self._by_namespace[namespace] = [
                position for position in self._without_traits if self.matchers[position][1].admits(namespace)
            ]
        return self._by_namespace[namespace]

    def _traits(self, pod: Pod) -> Iterator[_Trait]:
        for key, value in annotations_of(pod).items() if "annotation" in self._places else ():
            yield "annotation", key, value
        for key, value in labels_of(pod).items() if "label" in self._places else ():
            yield "label", key, value
        for key, value in pod.get("spec", {}).get("nodeSelector", {}).items() if "nodeSelector" in self._places else ():
            yield "nodeSelector", key, value


def _necessary_traits(matcher: Matcher) -> set[_Trait]:
    """Returns traits of which a pod must have at least one to match. An empty set means that any pod may."""
    for place, pairs in (("annotation", matcher.annotations), ("nodeSelector", matcher.node_selector)):
        if pairs:
            return {(place, *min(pairs.items()))}
    for requirement in matcher.label_selector.requirements if matcher.label_selector else ():
        if requirement.operator == "In":
            return {("label", requirement.key, value) for value in requirement.values}
    return set()
