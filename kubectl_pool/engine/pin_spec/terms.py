"""Intersects a workload's own required node affinity terms with those of a pin, and undoes that."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeVar

from kubectl_pool.core.objects import NodeSelectorTerm, SelectorRequirement
from kubectl_pool.core.pods.node_affinity import AffinityConflictError, is_empty, node_names

Terms = Sequence[NodeSelectorTerm]
T = TypeVar("T")
_PARTS: tuple[Literal["matchExpressions", "matchFields"], ...] = ("matchExpressions", "matchFields")


def intersect_terms(own: Terms, pin: Terms) -> list[NodeSelectorTerm]:
    """Returns terms for the nodes that both lists allow. An empty list allows every node."""
    if not own or not pin:
        return list(own or pin)
    for ours in pin:
        if all(is_empty(term) or _names_clash(term, ours) for term in own):
            nodes = " ".join(f'node "{name}"' for name in node_names(ours, "In")) or "every node"
            raise AffinityConflictError(f"its own node affinity rules out {nodes}; change that, or pin it elsewhere")
    return unique(each for term in own for each in _intersect_term(term, pin))


def restore_terms(current: Terms, own: Terms, pin: Terms) -> list[NodeSelectorTerm]:
    """Undoes `intersect_terms(own, pin)`, keeping whatever has been done to its result since."""
    made = [(each, term) for term in own for each in _intersect_term(term, pin)]
    if list(current) == unique(each for each, _ in made):
        return list(own)
    result: list[NodeSelectorTerm] = []
    ours_found = False
    for term in current:
        ours = [each for each in pin if _includes(term, each)]
        if not ours or term in own:
            result.append(term)
            continue
        ours_found = True
        origins = [origin for each, origin in made if each == term]
        nearest = max(own, key=lambda each: _shared(term, each), default=NodeSelectorTerm())
        result += origins or [each for each in [_without_ours(term, ours, keep=nearest)] if not is_empty(each)]
    dropped = [term for term in own if not _intersect_term(term, pin)]
    return unique(result + dropped) if ours_found else result


def is_confined_to(current: Terms, pin: Terms) -> bool:
    """Whether every one of the current terms includes all the requirements of some term of the pin."""
    real = [term for term in current if not is_empty(term)]
    return not pin or (bool(real) and all(any(_includes(term, ours) for ours in pin) for term in real))


def unique(items: Iterable[T]) -> list[T]:
    result: list[T] = []
    for item in items:
        if item not in result:
            result.append(item)
    return result


def _intersect_term(term: NodeSelectorTerm, pin: Terms) -> list[NodeSelectorTerm]:
    """Intersects one term with a pin. An empty term matches no node, and stays empty so that it still does."""
    if is_empty(term):
        return [term]
    return [_joined(term, ours) for ours in pin if not _names_clash(term, ours)]


def _joined(term: NodeSelectorTerm, ours: NodeSelectorTerm) -> NodeSelectorTerm:
    joined = term.copy()
    for part in _PARTS:
        if new := [each for each in ours.get(part, ()) if each not in _part(term, part)]:
            joined[part] = _part(term, part) + new
    return joined


def _without_ours(term: NodeSelectorTerm, ours: Terms, keep: NodeSelectorTerm) -> NodeSelectorTerm:
    result = NodeSelectorTerm()
    for part in _PARTS:
        added = [each for one in ours for each in _part(one, part) if each not in _part(keep, part)]
        if remaining := [each for each in _part(term, part) if each not in added]:
            result[part] = remaining
    return result


def _names_clash(term: NodeSelectorTerm, ours: NodeSelectorTerm) -> bool:
    wanted = node_names(ours, "In")
    return bool(wanted and (wanted & node_names(term, "NotIn") or node_names(term, "In") - wanted))


def _includes(term: NodeSelectorTerm, other: NodeSelectorTerm) -> bool:
    return all(each in _part(term, part) for part in _PARTS for each in _part(other, part))


def _shared(term: NodeSelectorTerm, other: NodeSelectorTerm) -> int:
    return sum(1 if each in _part(term, part) else -1 for part in _PARTS for each in _part(other, part))


def _part(term: NodeSelectorTerm, part: Literal["matchExpressions", "matchFields"]) -> list[SelectorRequirement]:
    return term.get(part) or []
