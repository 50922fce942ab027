"""Sets of nodes that are described by their labels alone, so that they also hold for nodes that join later."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.selectors import Requirement

_MOST_TERMS_IN_A_SET = 256


class TooManyTermsError(PoolError):
    """A set of nodes takes more than _MOST_TERMS_IN_A_SET terms to describe."""


class LabelValues(NamedTuple):
    """The values that one label may have, among which None stands for not having the label."""

    listed: frozenset[str | None]
    is_all_but_listed: bool = False

    @classmethod
    def of(cls, requirement: Requirement) -> Self:
        """Gt and Lt, which no pool's selector can have, are taken for Exists."""
        if requirement.operator in ("In", "NotIn"):
            return cls(frozenset(requirement.values), requirement.operator == "NotIn")
        return cls(frozenset([None]), requirement.operator != "DoesNotExist")

    def __invert__(self) -> "LabelValues":
        return LabelValues(self.listed, not self.is_all_but_listed)

    def __and__(self, other: "LabelValues") -> "LabelValues":
        if self.is_all_but_listed and other.is_all_but_listed:
            return LabelValues(self.listed | other.listed, True)
        few, rest = (other, self) if self.is_all_but_listed else (self, other)
        return LabelValues(few.listed - rest.listed if rest.is_all_but_listed else few.listed & rest.listed)

    def __or__(self, other: "LabelValues") -> "LabelValues":
        return ~(~self & ~other)

    def is_within(self, other: "LabelValues") -> bool:
        return self & ~other == _NO_VALUE

    def as_requirements(self, key: str) -> list[tuple[Requirement, ...]]:
        """Returns the alternatives that say this. There are two for "one of these values, or no such label"."""
        values = tuple(sorted(value for value in self.listed if value is not None))
        if self.is_all_but_listed:
            exists = [Requirement(key, "Exists")] if None in self.listed else []
            return [(*exists, *([Requirement(key, "NotIn", values)] if values else []))]
        absent = [(Requirement(key, "DoesNotExist"),)] if None in self.listed else []
        return [*([(Requirement(key, "In", values),)] if values else []), *absent]


_NO_VALUE = LabelValues(frozenset())
_ANY_VALUE = ~_NO_VALUE
_Term = Mapping[str, LabelValues]
"""The nodes on which each of these labels has one of its values. A label that may have any is left out."""


@dataclass(frozen=True, eq=False)
class NodeSet:
    """The nodes that match any of some terms. An operation raises TooManyTermsError if its result is too large."""

    _terms: tuple[_Term, ...] = ()

    @classmethod
    def matching(cls, requirements: Iterable[Requirement]) -> Self:
        """Returns the nodes that meet all the requirements, which with none is every node."""
        term: dict[str, LabelValues] = {}
        for each in requirements:
            term[each.key] = term.get(each.key, _ANY_VALUE) & LabelValues.of(each)
        return cls(() if _NO_VALUE in term.values() else (term,))

    def __bool__(self) -> bool:
        return bool(self._terms)

    def __or__(self, other: "NodeSet") -> "NodeSet":
        return NodeSet(_joined(self._terms, other._terms))

    def __sub__(self, other: "NodeSet") -> "NodeSet":
        terms = self._terms
        for removed in other._terms:
            if not (met := [term for term in terms if _meet(term, removed)]):
                continue
            rests = (_narrowed(term, key, ~values) for term in met for key, values in removed.items())
            terms = _joined([term for term in terms if not _meet(term, removed)], filter(None, rests))
        return NodeSet(terms)

    def meets(self, other: "NodeSet") -> bool:
        """Whether some node could be in both sets."""
        return any(_meet(one, another) for one in self._terms for another in other._terms)

    def requirements(self) -> list[tuple[Requirement, ...]]:
        """Returns the set as node selector terms, in a fixed order. One with no requirement stands for every node."""
        return sorted(each for term in self._terms for each in _spelt_out(term))


EVERY_NODE = NodeSet.matching(())


def _meet(one: _Term, other: _Term) -> bool:
    return all(one[key] & values != _NO_VALUE for key, values in other.items() if key in one)


def _narrowed(term: _Term, key: str, values: LabelValues) -> _Term | None:
    both = term.get(key, _ANY_VALUE) & values
    return None if both == _NO_VALUE else {**term, key: both}


def _keys_that_exceed(term: _Term, other: _Term) -> list[str]:
    """Returns the labels in which the first term allows something that the second does not."""
    return [key for key, values in other.items() if key not in term or not term[key].is_within(values)]


def _widened(term: _Term, other: _Term) -> _Term | None:
    """Returns a wider term that adds only nodes of the other, if there is one.

    There is where the term lies within the other in every label but one: it may then have the other's values of that.
    """
    match _keys_that_exceed(term, other):
        case [key] if key in term and not other[key].is_within(term[key]):
            wider = {**term, key: term[key] | other[key]}
            return {key: values for key, values in wider.items() if values != _ANY_VALUE}
    return None


def _joined(settled: Iterable[_Term], more: Iterable[_Term]) -> tuple[_Term, ...]:
    """Returns few terms for the nodes of both. The `settled` ones can't be made fewer among themselves."""
    terms, pending = list(settled), list(more)
    while pending:
        new = pending.pop()
        if not new:
            return (new,)
        related = [term for term in terms if not term or not term.keys().isdisjoint(new)]
        if any(not _keys_that_exceed(new, term) for term in related):
            continue
        if (wider := next((found for term in related if (found := _widened(new, term)) is not None), None)) is not None:
            pending.append(wider)
            continue
        for term in related:
            if not _keys_that_exceed(term, new):
                terms.remove(term)
            elif (wider := _widened(term, new)) is not None:
                terms.remove(term)
                pending.append(wider)
        terms.append(new)
        if len(terms) > _MOST_TERMS_IN_A_SET:
            raise TooManyTermsError(
                f"the nodes that some pods may use take over {_MOST_TERMS_IN_A_SET} affinity terms to describe; "
                "select the pools by different values of one label"
            )
    return tuple(terms)


def _spelt_out(term: _Term) -> Iterator[tuple[Requirement, ...]]:
    for choice in product(*(values.as_requirements(key) for key, values in sorted(term.items()))):
        yield tuple(requirement for requirements in choice for requirement in requirements)
