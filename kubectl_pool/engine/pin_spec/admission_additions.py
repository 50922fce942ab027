"""Takes out of a pod's spec what our mutating admission policy put in."""

from typing import TypeVar

import msgspec

from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import NodeSelectorTerm, Pod, PodSpec
from kubectl_pool.core.pods.node_affinity import required_terms
from kubectl_pool.engine.pin_spec.releases import spec_before_release
from kubectl_pool.engine.pin_spec.spec import PREFERENCES, TOLERATIONS, list_at, with_list, with_selectors
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION, NO_NODE_LABEL, Additions

T = TypeVar("T")


def spec_before_admission(pod: Pod) -> PodSpec:
    """Returns the pod's spec without what its annotations say that we have added. A damaged one records nothing."""
    spec = spec_before_release(pod)
    if (additions := _additions(pod)) is None:
        return spec
    if any(additions.added_to_terms):
        terms = zip(required_terms(spec.get("affinity")), additions.own_terms, strict=False)
        own = [_own_part(term, sizes, additions.added_to_terms) for term, sizes in terms]
        spec = with_selectors(spec, spec.get("nodeSelector", {}), own)
    for path, (start, count) in ((TOLERATIONS, additions.tolerations), (PREFERENCES, additions.preferences)):
        spec = with_list(spec, path, _without(list_at(spec, path), start, count), ())
    return spec


def has_added_terms(pod: Pod) -> bool:
    """Whether the mutating policy has added to the pod's required node affinity."""
    return (additions := _additions(pod)) is not None and any(additions.added_to_terms)


def was_left_no_node(pod: Pod) -> bool:
    """Whether version 1 of the mutating policy has made the pod demand the label that no node has."""
    terms = required_terms(pod["spec"].get("affinity"))
    return any(each["key"] == NO_NODE_LABEL for term in terms for each in term.get("matchExpressions", ()))


def _additions(pod: Pod) -> Additions | None:
    try:
        text = annotations_of(pod).get(ADDITIONS_ANNOTATION)
        return msgspec.json.decode(text, type=Additions) if text else None
    except (msgspec.DecodeError, RecursionError):
        return None


def _own_part(term: NodeSelectorTerm, sizes: tuple[int, int], added: tuple[int, int]) -> NodeSelectorTerm:
    own = NodeSelectorTerm()
    if expressions := _without(term.get("matchExpressions", []), sizes[0], added[0]):
        own["matchExpressions"] = expressions
    if fields := _without(term.get("matchFields", []), sizes[1], added[1]):
        own["matchFields"] = fields
    return own


def _without(items: list[T], start: int, count: int) -> list[T]:
    return items[:start] + items[start + count :]
