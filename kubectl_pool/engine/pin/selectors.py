"""Takes out those of a template's own selectors that clash with the target of a pin, so that it can be moved."""

from collections.abc import Callable, Sequence

from kubectl_pool.core.metadata import labels_of, name_of
from kubectl_pool.core.nodes.new import NewNodes
from kubectl_pool.core.objects import Node, NodeSelectorTerm, PodSpec
from kubectl_pool.core.pods.node_affinity import NAME_FIELD, is_empty, required_terms, requirements_of
from kubectl_pool.core.selectors import SET_OPERATORS, Requirement, Selector
from kubectl_pool.engine.pin_spec.pool_terms import provably_disjoint
from kubectl_pool.engine.pin_spec.spec import with_selectors
from kubectl_pool.model.pin_record import PinRecord, RemovedSelectors

_NEVER_REMOVED = ("kubernetes.io/os", "kubernetes.io/arch", "beta.kubernetes.io/os", "beta.kubernetes.io/arch")
"""An image is built for an operating system and an architecture, so a pod would not run without these selectors."""

_Demands = tuple[Requirement, ...]
CanMeet = Callable[[_Demands], bool]
"""Whether some node of the target meets all of these requirements. A node's name is the label `metadata.name`."""


def can_meet_on(record: PinRecord, nodes: Sequence[Node] | None, new_nodes: Sequence[NewNodes]) -> CanMeet:
    """Returns the `CanMeet` of a pin's target. With no nodes to go by, only a contradiction counts as a clash."""
    terms = [requirements_of(term) for term in record.terms] or [()]
    labelled = ({**labels_of(node), NAME_FIELD: name_of(node)} for node in nodes or ())
    in_target = [labels for labels in labelled if any(Selector(term).matches(labels) for term in terms)]

    def can_meet(demands: _Demands) -> bool:
        if not in_target and not new_nodes:
            plain = Selector(tuple(each for each in demands if each.operator in SET_OPERATORS))
            return any(not provably_disjoint(Selector(term), plain) for term in terms)
        on_new_node = any(new.labels_meeting((*term, *demands)) for new in new_nodes for term in terms)
        return on_new_node or any(map(Selector(demands).matches, in_target))

    return can_meet


def without_clashes(spec: PodSpec, can_meet: CanMeet) -> tuple[PodSpec, RemovedSelectors | None]:
    """Returns the spec without what keeps it off the target, and what was taken out. It keeps all that it can."""
    selector, terms = spec.get("nodeSelector", {}), required_terms(spec.get("affinity"))
    kept = _most_that_can_be_met((), Selector.from_labels(selector).requirements, can_meet)
    remaining = terms
    if terms and not any(can_meet((*kept, *requirements_of(term))) for term in terms if not is_empty(term)):
        remaining = [_term_without_clashes(term, kept, can_meet) for term in terms if not is_empty(term)]
        remaining = [] if any(map(is_empty, remaining)) else remaining  # a term with no demands left allows any node
    kept_keys = {requirement.key for requirement in kept}
    removed = RemovedSelectors(
        {key: value for key, value in selector.items() if key not in kept_keys},
        tuple(terms) if remaining != terms else (),
    )
    if not (removed.node_selector or removed.terms):
        return spec, None
    return with_selectors(spec, {key: value for key, value in selector.items() if key in kept_keys}, remaining), removed


def can_meet_platform(spec: PodSpec, can_meet: CanMeet) -> bool:
    """Whether the target meets those of the spec's selectors that `without_clashes` never takes out."""
    selector = Selector.from_labels(spec.get("nodeSelector", {})).requirements
    terms = [requirements_of(term) for term in required_terms(spec.get("affinity"))] or [()]
    return any(can_meet(tuple(each for each in (*selector, *term) if each.key in _NEVER_REMOVED)) for term in terms)


def without_removed(spec: PodSpec, record: PinRecord) -> tuple[PodSpec, RemovedSelectors | None]:
    """Returns the spec without what an earlier pin took out of it, and how much of that it still had."""
    assert record.removed
    selector, terms = spec.get("nodeSelector", {}), required_terms(spec.get("affinity"))
    pairs = {key: value for key, value in record.removed.node_selector.items() if selector.get(key) == value}
    has_terms = bool(terms) and tuple(terms) == record.removed.terms
    if not (pairs or has_terms):
        return spec, None
    kept = {key: value for key, value in selector.items() if key not in pairs}
    removed = RemovedSelectors(pairs, record.removed.terms if has_terms else ())
    return with_selectors(spec, kept, record.own_terms if has_terms else terms), removed


def _term_without_clashes(term: NodeSelectorTerm, given: _Demands, can_meet: CanMeet) -> NodeSelectorTerm:
    kept, result = _most_that_can_be_met(given, requirements_of(term), can_meet), NodeSelectorTerm()
    if expressions := [each for each in term.get("matchExpressions", ()) if Requirement.of(each) in kept]:
        result["matchExpressions"] = expressions
    if fields := [each for each in term.get("matchFields", ()) if Requirement.of(each) in kept]:
        result["matchFields"] = fields
    return result


def _most_that_can_be_met(given: _Demands, wanted: _Demands, can_meet: CanMeet) -> _Demands:
    """Returns the wanted requirements less each one that no node could meet beside those before it."""
    kept = tuple(each for each in wanted if each.key in _NEVER_REMOVED)
    for requirement in wanted:
        if requirement not in kept and can_meet((*given, *kept, requirement)):
            kept += (requirement,)
    return kept
