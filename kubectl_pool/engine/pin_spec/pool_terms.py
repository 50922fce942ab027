"""Works out node selector terms for a pool: its selector, less the nodes of every pool of higher precedence.

It reasons from the selectors alone, so the terms also hold for nodes that join the cluster later.
"""

from collections.abc import Iterable

from kubectl_pool.core.objects import NodeSelectorTerm, PodSpec
from kubectl_pool.core.pods.node_affinity import required_terms
from kubectl_pool.core.selectors import Requirement, Selector
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import Pool, RuleSet

MAX_TERMS = 64
_OPPOSITE = {"In": "NotIn", "NotIn": "In", "Exists": "DoesNotExist", "DoesNotExist": "Exists"}

_Term = tuple[Requirement, ...]


def pool_terms(rules: RuleSet, pool: Pool) -> tuple[NodeSelectorTerm, ...] | Refusal:
    """Returns the terms that select exactly the pool's nodes. An empty tuple selects every node.

    The terms are in a canonical form, so that reordering the rules changes no template and restarts no pod.
    """
    terms = pool_requirements(rules, pool)
    if len(terms) > MAX_TERMS:
        return Refusal(
            RefusalCode.TOO_MANY_TERMS,
            f'pool "{pool.name}" needs more than {MAX_TERMS} affinity terms to exclude the pools of higher '
            "precedence; select the pools by different values of one label",
        )
    if not terms:
        text = f'pool "{pool.name}" can have no node: its selector and the precedences leave it none'
        return Refusal(RefusalCode.SHADOWED_POOL, text)
    return tuple({"matchExpressions": [requirement.expression() for requirement in term]} for term in terms if term)


def pool_requirements(rules: RuleSet, pool: Pool) -> list[_Term]:
    """Returns the pool's selector less those of higher precedence. It stops once it has more than MAX_TERMS."""
    terms = _simplest([pool.nodes.requirements])
    higher = (other.nodes for other in rules.pools.values() if other.precedence > pool.precedence)
    for excluded in _simplest(each.requirements for each in higher if not provably_disjoint(each, pool.nodes)):
        if len(terms) <= MAX_TERMS:
            terms = _simplest(remainder for term in terms for remainder in _without(term, excluded))
    return terms


def provably_disjoint(one: Selector, other: Selector) -> bool:
    return _canonical(one.requirements + other.requirements) is None


def provably_within(inner: Selector, outer: Selector) -> bool:
    return _implies(inner.requirements, outer.requirements)


def selects_no_node(spec: PodSpec) -> bool:
    """Whether the spec's nodeSelector and required affinity contradict each other, on any cluster."""
    demanded, terms = (
        Selector.from_labels(spec.get("nodeSelector", {})).requirements,
        required_terms(spec.get("affinity")),
    )
    expressions = (term.get("matchExpressions", ()) for term in terms)
    return bool(terms) and all(
        _canonical((*demanded, *(Requirement.of(each) for each in term if each["operator"] in _OPPOSITE))) is None
        for term in expressions
    )


def _without(term: _Term, excluded: _Term) -> list[_Term]:
    if _canonical(term + excluded) is None:
        return [term]
    return [(*term, negated(requirement)) for requirement in excluded]


def negated(requirement: Requirement) -> Requirement:
    return Requirement(requirement.key, _OPPOSITE[requirement.operator], requirement.values)


def _simplest(terms: Iterable[_Term]) -> list[_Term]:
    """Returns the terms in canonical form, less those that no node can match and those that another includes."""
    possible = sorted({term for term in map(_canonical, terms) if term is not None})
    return [term for term in possible if not any(other != term and _implies(term, other) for other in possible)]


def _implies(term: _Term, other: _Term) -> bool:
    keys = {requirement.key for requirement in term}
    return all(each.key in keys and _canonical((*term, negated(each))) is None for each in other)


def _canonical(term: _Term) -> _Term | None:
    """Returns the term with the fewest requirements, sorted, that match the same nodes. None means no node can."""
    result: list[Requirement] = []
    for key in sorted({requirement.key for requirement in term}):
        own = [requirement for requirement in term if requirement.key == key]
        operators = {requirement.operator for requirement in own}
        named = sorted({value for requirement in own for value in requirement.values})
        if "In" in operators:
            allowed = tuple(value for value in named if all(each.matches({key: value}) for each in own))
            if not allowed:
                return None
            result.append(Requirement(key, "In", allowed))
        elif "DoesNotExist" in operators:
            if "Exists" in operators:
                return None
            result.append(Requirement(key, "DoesNotExist"))
        else:
            result += [Requirement(key, "Exists")] if "Exists" in operators else []
            result += [Requirement(key, "NotIn", tuple(named))] if named else []
    return tuple(result)
