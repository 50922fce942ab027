"""The tables in a policy: which nodes each home and each PinPolicy allows, and what else a pin gives a pod.

A term is written as text, such as "zone In a,b; spot DoesNotExist". CEL's literals for the same would be several
times as long, and hard to review. Where many terms have nearly the same long list of values, that list is written
once, in `sharedValues`. If it is a,b,c for the label pool, then "pool NotIn *,x except b" means "pool NotIn a,c,x".
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kubectl_pool.core.objects import Toleration
from kubectl_pool.core.selectors import Requirement
from kubectl_pool.enforce.cel import Variable, chunks, comment, literal
from kubectl_pool.enforce.limits import MOST_ADDED_TERMS, is_affordable
from kubectl_pool.enforce.matchers import agreeing_policies
from kubectl_pool.engine.admission.allowed_nodes import NOWHERE, AllowedNodes, Confinement, Terms
from kubectl_pool.engine.admission.node_sets import TooManyTermsError
from kubectl_pool.engine.pin_spec.pool_terms import pool_requirements, pool_terms
from kubectl_pool.engine.pools.matcher_overlap import possible_homes
from kubectl_pool.model.refusal import Refusal
from kubectl_pool.model.rules import Mode, Pin, PinPolicy, Pool, RuleSet
from kubectl_pool.rulefile.problems import Problem

_SHORTEST_SHARED_LIST = 12
_MOST_LEFT_OUT = 8
"""It is less than the shortest shared list, so that something is always left."""
_ROWS_IN_A_VARIABLE = 1_000
_TOO_MANY_TERMS = (
    "the nodes that {} may use take so many affinity terms to describe that admission would pass CEL's limits; "
    "select the pools by different values of one label"
)


def decoded(terms: str) -> str:
    """Returns an expression that turns the terms of a table into lists of requirements, as a pod has them.

    A requirement `r` is split at its spaces: key, operator, values, the word "except", and the values left out.
    """
    # Replacing text is native to the server, and so is many times faster than filtering a list.
    removals = "".join(
        f"\n      .replace(',' + out[?{index}].orValue('*') + ',', ',')" for index in range(_MOST_LEFT_OUT)
    )
    return f"""{terms}.map(term, term.split('; ').map(r, r.split(' ')).map(r, size(r) == 2
  ? {{'key': dyn(r[0]), 'operator': dyn(r[1])}}
  : {{'key': dyn(r[0]), 'operator': dyn(r[1]), 'values': dyn((!r[2].startsWith('*') ? r[2] :
    [r[?4].orValue('*').split(',')].map(out, variables.sharedValues[r[0]]{removals})
      .map(text, r[2].replace('*', text.substring(1, size(text) - 1)))[0]).split(','))}}))"""


class _Row(NamedTuple):
    """The nodes of the pods that have one home, one PinPolicy, or both."""

    key: str
    note: str
    confinement: Confinement | None


class Tables:
    """Compiles the lending rules and the pins."""

    def __init__(self, rules: RuleSet, *, mutate: bool) -> None:
        self.problems: list[Problem] = []
        self._rules, self._mutate = rules, mutate
        self._allowed = AllowedNodes(rules, mutate=mutate)
        self._groups = agreeing_policies(rules)
        self._rows = [*self._rows_of_homes(), *(row for group in self._groups for row in self._rows_of_pin(group))]
        confinements = [row.confinement for row in self._rows if row.confinement]
        self._shared = _shared_values(
            each for found in confinements for terms in found for term in terms for each in term
        )
        self.most_terms = max([1, *(len(each.allowed) for each in confinements)])
        self.most_names = max((len(self._allowed.of(None, each.pin).nodes) for each in rules.pins), default=0)

    def for_validating(self) -> Iterator[Variable]:
        """Yields `nodeRule`, `pinnedNodes` and what they need."""
        keys = [
            "'pin=' + variables.pin + ',home=' + variables.home",
            "'pin=' + variables.pin",
            "variables.home == '' && has(object.spec.nodeName) ? 'let be' : 'home=' + variables.home",
        ]
        rows = (f"{comment(row.note)}\n{literal(row.key)}: {self._entry(row.confinement)}" for row in self._rows)
        yield from table("nodeRule", rows, keys, "{}")
        shared = {key: f",{','.join(values)}," for key, values in self._shared.items()}
        note = "// In the terms above, * stands for these values of the label."
        yield Variable("sharedValues", f"{note}\n{literal(shared)}" if shared else "{}")
        pinned = ((each, self._allowed.of(None, each.pin).nodes) for each, *_ in self._groups)
        yield from table_of_pins("pinnedNodes", ((each, literal(nodes)) for each, nodes in pinned if nodes))

    def for_mutating(self) -> Iterator[Variable]:
        """Yields `pinTolerations`, `preferredTerms`, `preferredNodes` and `tolerationsOfAllPins`."""
        pins = [each for each, *_ in self._groups]
        tolerating = ((each, _tolerations(each.pin.tolerations)) for each in pins if each.pin.tolerations)
        yield from table_of_pins("pinTolerations", tolerating)
        yield Variable("tolerationsOfAllPins", _tolerations([t for each in pins for t in each.pin.tolerations]))
        preferred = [(each, each.pin) for each in pins if each.pin.mode is Mode.PREFERRED]
        terms = (
            (each, pool_requirements(self._rules, self._rules.pools[pin.pool])) for each, pin in preferred if pin.pool
        )
        yield from table_of_pins(
            "preferredTerms", ((each, self._text(tuple(filter(None, found)))) for each, found in terms)
        )
        nodes = ((each, literal(sorted(set(pin.nodes)))) for each, pin in preferred if pin.nodes)
        yield from table_of_pins("preferredNodes", nodes)

    def _rows_of_homes(self) -> Iterator[_Row]:
        for pool in (each for each in self._rules.pools.values() if each.pods):
            if found := self._confinement(pool, pool.name, None):
                yield _Row(
                    f"home={pool.name}", f"{pool.location}: Pool {pool.name}, by its own and others' lending", found
                )
        closed = next((pool for pool in self._rules.pools.values() if pool.is_closed), None)
        if closed and (found := self._confinement(closed, None, None)):
            yield _Row("home=", "Pods with no home keep off every pool that sets lendTo", found)

    def _rows_of_pin(self, group: Sequence[PinPolicy]) -> Iterator[_Row]:
        rule, pin = group[0], group[0].pin
        if pin.pool and isinstance(refusal := pool_terms(self._rules, self._rules.pools[pin.pool]), Refusal):
            self._report(rule, refusal.text)
        elif len(set(pin.nodes)) > MOST_ADDED_TERMS:
            self._report(rule, f"it names more than {MOST_ADDED_TERMS} nodes; give them a label, and pin to their pool")
        elif pin.mode is Mode.REQUIRED:
            homes = dict.fromkeys(home for each in group for m in each.pods for home in possible_homes(self._rules, m))
            by_home = {home: self._confinement(rule, home, pin) for home in homes}
            if pin.nodes and self._mutate:
                return  # the row of the pod's home applies, beside `pinnedNodes`
            [(usual, _)] = Counter(by_home.values()).most_common(1)
            note = f"{rule.location}: PinPolicy {rule.name}, to {pin.target}"
            for home, found in by_home.items():
                if found != usual:
                    yield _Row(f"pin={rule.name},home={home or ''}", _with_lending(note, found), found)
            yield _Row(f"pin={rule.name}", _with_lending(note, usual), usual)

    def _confinement(self, rule: Pool | PinPolicy, home: str | None, pin: Pin | None) -> Confinement | None:
        try:
            found = self._allowed.confinement(home, pin)
        except TooManyTermsError:
            is_too_large = True
        else:
            names = len(self._allowed.of(home, pin).nodes)
            is_too_large = found is not None and not is_affordable(found.allowed, names, mutate=self._mutate)
        if is_too_large:
            self._report(rule, _TOO_MANY_TERMS.format("its pods" if home or pin else "pods with no home"))
            return None
        return found

    def _report(self, rule: Pool | PinPolicy, message: str) -> None:
        self.problems.append(Problem(rule.location, message, type(rule).__name__, rule.name))

    def _entry(self, confinement: Confinement | None) -> str:
        if confinement is None:
            return "{}"
        return (
            f"{{\n  'allowed': {self._text(confinement.allowed)},\n  'forbidden': {self._text(confinement.forbidden)}}}"
        )

    def _text(self, terms: Terms) -> str:
        return literal(["; ".join(map(self._requirement, term)) for term in terms])

    def _requirement(self, requirement: Requirement) -> str:
        key, operator, values = requirement.key, requirement.operator, requirement.values
        shared = set(self._shared.get(key, ()))
        if len(values) > len(shared) / 2 > 0 and len(left_out := sorted(shared.difference(values))) <= _MOST_LEFT_OUT:
            listed = ",".join(["*", *(each for each in values if each not in shared)])
            return f"{key} {operator} {listed}" + (f" except {','.join(left_out)}" if left_out else "")
        return f"{key} {operator} {','.join(values)}" if values else f"{key} {operator}"


def _with_lending(note: str, found: Confinement | None) -> str:
    return f"{note}, which lending does not allow" if found == NOWHERE else note


def _shared_values(requirements: Iterable[Requirement]) -> Mapping[str, Sequence[str]]:
    """Returns, for each label, the values that most of its long lists have.

    Each of 200 closed pools must keep off the 199 others. Writing that list once keeps the policy small.
    """
    lists: dict[str, list[tuple[str, ...]]] = {}
    for each in requirements:
        if len(each.values) >= _SHORTEST_SHARED_LIST:
            lists.setdefault(each.key, []).append(each.values)
    counts = {
        key: Counter(value for values in found for value in values if value) for key, found in sorted(lists.items())
    }
    shared = {key: sorted(value for value, n in counts[key].items() if n > len(lists[key]) / 2) for key in counts}
    return {key: values for key, values in shared.items() if len(values) >= _SHORTEST_SHARED_LIST}


def _tolerations(tolerations: Sequence[Toleration]) -> str:
    return f"[{', '.join(dict.fromkeys(f'dyn({literal(each)})' for each in tolerations))}]"


def table_of_pins(name: str, values: Iterable[tuple[PinPolicy, str]]) -> Iterator[Variable]:
    rows = (
        f"{comment(f'{each.location}: PinPolicy {each.name}')}\n{literal(each.name)}: {value}" for each, value in values
    )
    return table(name, rows, ["variables.pin"], "[]")


def table(name: str, rows: Iterable[str], keys: Sequence[str], default: str) -> Iterator[Variable]:
    """Yields a table in as many parts as it needs, and the variable `name`, which is the row of the first known key."""
    parts = [
        Variable(f"{name}Table{number}", "{\n" + ",\n".join(chunk) + "\n}")
        for number, chunk in enumerate(chunks(rows, _ROWS_IN_A_VARIABLE), 1)
    ]
    yield from parts
    first, *others = [f"variables.{part.name}[?{key}]" for key in keys for part in parts] or ["optional.none()"]
    lookup = "".join([first, *(f"\n  .or({each})" for each in others), f".orValue({default})"])
    yield Variable(name, lookup if parts else default)
