"""Required node affinity.

A node must match any one term, and all the requirements within that term. An empty term matches no node.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import lru_cache
from typing import Final

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.objects import Affinity, Labels, NodeSelectorTerm, SelectorRequirement
from kubectl_pool.core.selectors import Requirement, Selector, SelectorError

REQUIRED: Final = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED: Final = "preferredDuringSchedulingIgnoredDuringExecution"
NAME_FIELD = "metadata.name"


class AffinityConflictError(PoolError):
    """A pod's own node affinity rules out the node that it was to be confined to."""


def required_terms(affinity: Affinity | None) -> list[NodeSelectorTerm]:
    return (affinity or {}).get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms", [])


def is_empty(term: NodeSelectorTerm) -> bool:
    return not term.get("matchExpressions") and not term.get("matchFields")


def requirements_of(term: NodeSelectorTerm) -> tuple[Requirement, ...]:
    """Returns all that a term demands. A node's name is taken for a label with the key `metadata.name`."""
    return tuple(map(Requirement.of, (*term.get("matchExpressions", ()), *term.get("matchFields", ()))))


def with_node_name(affinity: Affinity | None, node: str) -> Affinity:
    """Returns a copy in which every required term also demands this node, in place of any other node."""
    result = deepcopy(affinity or {})
    terms = [term_with_node_name(term, node) for term in required_terms(result)] or [{"matchFields": [_demand(node)]}]
    node_affinity = result.setdefault("nodeAffinity", {})
    node_affinity[REQUIRED] = {"nodeSelectorTerms": terms}
    return result


def term_with_node_name(term: NodeSelectorTerm, node: str) -> NodeSelectorTerm:
    """Returns the term with a demand for this node. An empty term stays empty, so that it still matches none."""
    if is_empty(term):
        return term
    if node in node_names(term, "NotIn"):
        raise AffinityConflictError(f'its node affinity rules out node "{node}" (metadata.name NotIn)')
    kept = [field for field in term.get("matchFields", ()) if (field["key"], field["operator"]) != (NAME_FIELD, "In")]
    return {**term, "matchFields": [*kept, _demand(node)]}


def node_name_of(affinity: Affinity | None) -> str | None:
    """Returns the node that every non-empty required term demands, or None if there is no such node."""
    demanded = {frozenset(node_names(term, "In")) for term in required_terms(affinity) if not is_empty(term)}
    if len(demanded) == 1 and len(names := demanded.pop()) == 1:
        return next(iter(names))
    return None


def node_names(term: NodeSelectorTerm, operator: str) -> set[str]:
    return {
        name
        for field in term.get("matchFields", ())
        if (field["key"], field["operator"]) == (NAME_FIELD, operator)
        for name in field.get("values", ())
    }


class NodeTerms:
    """Node selector terms that are parsed once, to be matched against many nodes."""

    def __init__(self, terms: Sequence[NodeSelectorTerm]) -> None:
        self._terms = [
            (_selector(term.get("matchExpressions", ())), _selector(term.get("matchFields", ())))
            for term in terms
            if not is_empty(term) and _can_be_parsed(term)
        ]

    def match(self, labels: Labels, name: str | None) -> bool:
        """Whether a node matches any term. With no name, `matchFields` are ignored, as they are for a volume."""
        return any(
            on_labels.matches(labels) and (name is None or on_fields.matches({NAME_FIELD: name}))
            for on_labels, on_fields in self._terms
        )


def _can_be_parsed(term: NodeSelectorTerm) -> bool:
    """The API server stores some terms that the scheduler can't parse. Such a term matches no node."""
    has_single_names = all(len(field.get("values", ())) == 1 for field in term.get("matchFields", ()))
    return has_single_names and all(_is_valid(Requirement.of(each)) for each in term.get("matchExpressions", ()))


@lru_cache(maxsize=4096)
def _is_valid(requirement: Requirement) -> bool:
    try:
        requirement.checked()
    except SelectorError:
        return False
    return True


def _selector(expressions: Iterable[SelectorRequirement]) -> Selector:
    return Selector(tuple(map(Requirement.of, expressions)))


def terms_text(terms: Sequence[NodeSelectorTerm]) -> str:
    """Returns the terms in the syntax of `kubectl -l`, with the key `node` for the node's name."""

    def text(term: NodeSelectorTerm) -> str:
        fields = (field | {"key": "node"} for field in term.get("matchFields", ()))
        return str(_selector([*term.get("matchExpressions", ()), *fields])) or "(no node)"

    return " or ".join(map(text, terms))


def _demand(node: str) -> SelectorRequirement:
    return {"key": NAME_FIELD, "operator": "In", "values": [node]}
