"""The CEL that finds the queues in which a new pod must wait. Only rules that have a queue are compiled with it.

`engine/admission/gating.py` and `decisions.py` decide the same in Python, and the tests compare the two.
"""

from collections.abc import Iterator, Sequence

from kubectl_pool.core.device_objects import IMPLICIT_PREFIX
from kubectl_pool.enforce.cel import Variable, chunks, comment, literal
from kubectl_pool.enforce.matchers import agreeing_policies
from kubectl_pool.enforce.selectors import can_afford_to_combine, can_all_hold
from kubectl_pool.enforce.tables import table, table_of_pins
from kubectl_pool.model.queue import GATE
from kubectl_pool.model.rules import Mode, Pool, Queue, RuleSet

_CLASS = literal(IMPLICIT_PREFIX)
_IS_NOT_ZERO = "string(a[name]) != '0'"
"""The server has only this one way to write a quantity of zero."""


def has_gate(pod: str) -> str:
    return f"{pod}.spec.?schedulingGates.orValue([]).exists(g, g.name == {literal(GATE)})"


def gate_variables(rules: RuleSet, label_keys: Sequence[str], *, mutate: bool) -> Iterator[Variable]:
    """Yields `skippedQueues`, in which the pod must wait and would not, and its parts."""
    yield from _asked_for(rules)
    yield from _usable_queues(rules, mutate=mutate)
    yield Variable("queuedNodes", "variables.usableQueues.map(q, q.nodes)")
    yield Variable("canCombineWithQueues", can_afford_to_combine("variables.queuedNodes", label_keys))
    yield Variable("canJudgeSelectors", "variables.isSmall && variables.canCombineWithQueues")
    yield Variable(
        "skippedQueues",
        f"""// A pod need not wait for a pool that its own selectors rule out, if we can afford to look.
{has_gate("object")} || size(variables.usableQueues) == 0 ? [] :
!variables.canJudgeSelectors ? variables.usableQueues :
variables.usableQueues.filter(q, variables.own.exists(t, {can_all_hold("t + q.nodes")}))""",
    )


def _asked_for(rules: RuleSet) -> Iterator[Variable]:
    """Yields `askedFor`, the queued resources that the pod may be asking for."""
    lists = (
        f"object.spec.?{containers}.orValue([]).map(c, dyn(c.?resources.?{field}.orValue({{}})))"
        for containers in ("containers", "initContainers")
        for field in ("requests", "limits")
    )
    of_pod = ", ".join(f"dyn(object.spec.?resources.?{field}.orValue({{}}))" for field in ("requests", "limits"))
    yield Variable("amounts", " +\n".join([*lists, f"[{of_pod}]"]))
    yield Variable(
        "namesClass", f"size(object.spec.?resourceClaims.orValue([])) > 0 ||\n{_asks(f'startsWith({_CLASS})')}"
    )
    yield Variable("namesExtendedResource", _asks("contains('/')"))
    queued = sorted({name for queue in rules.queues.values() for name in queue.resources})
    yield Variable(
        "askedFor",
        f"""// Admission sees neither the class of a claim, nor the extended resource that a DeviceClass stands behind.
{literal(queued)}.filter(name,
  variables.amounts.exists(a, name in a && {_IS_NOT_ZERO}) ||
  name.contains('/') && variables.namesClass || name.startsWith({_CLASS}) && variables.namesExtendedResource)""",
    )


def _asks(test_of_name: str) -> str:
    return f"variables.amounts.exists(a, a.exists(name, name.{test_of_name} && {_IS_NOT_ZERO}))"


def _usable_queues(rules: RuleSet, *, mutate: bool) -> Iterator[Variable]:
    """Yields `usableQueues`: those for a resource that the pod asks for, in a pool that the rules allow it.

    The policy applies the lending rules itself, since a row for each home would grow with the square of the pools.
    """
    queues = rules.queues
    rows = (_row(rules.pools[name], queue) for name, queue in queues.items())
    parts = [Variable(f"queues{n}", "[\n" + ",\n".join(chunk) + "\n]") for n, chunk in enumerate(chunks(rows), 1)]
    yield from parts
    borrowing = (
        f"{comment(f'{pool.location}: Pool {name}')}\n{literal(name)}: {literal(sorted({name, *pool.borrow_from}))}"
        for name, pool in rules.pools.items()
        if pool.borrow_from is not None
    )
    yield from table("borrowFrom", borrowing, ["variables.home"], "[]")
    required = (each for each, *_ in agreeing_policies(rules) if each.pin.mode is Mode.REQUIRED)
    yield from table_of_pins("pinnedPools", ((each, literal([each.pin.pool])) for each in required if each.pin.pool))
    is_lent = "!has(q.lendTo) || variables.home in q.lendTo" + ("" if mutate else " || variables.home == ''")
    yield Variable(
        "usableQueues",
        f"""// Nothing keeps a pod that names its node to any pool.
size(variables.askedFor) == 0 ? [] : ({" + ".join(f"variables.{part.name}" for part in parts)})
  .filter(q, q.resources.exists(name, name in variables.askedFor) && (has(object.spec.nodeName) ||
    ({is_lent}) &&
    (size(variables.borrowFrom) == 0 || q.pool in variables.borrowFrom) &&
    (size(variables.pinnedPools) == 0 || q.pool in variables.pinnedPools)))""",
    )


def _row(pool: Pool, queue: Queue) -> str:
    nodes = [{"key": each.key, "operator": each.operator, "values": each.values} for each in pool.nodes.requirements]
    lending = {} if pool.lend_to is None else {"lendTo": sorted({pool.name, *pool.lend_to})}
    fields = {"pool": pool.name, "resources": queue.resources, "nodes": nodes, **lending}
    return f"{comment(f'{queue.location}: the queue of Pool {pool.name}')}\n{literal(fields)}"
