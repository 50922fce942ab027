"""How `explain` looks: labelled lines, as in `kubectl describe`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kubectl_pool.model.explanation import NodeExplanation, NodeFit, PinState, PodExplanation, RuleVerdict
from kubectl_pool.model.policy import Location
from kubectl_pool.model.reports import UNKNOWN, Report
from kubectl_pool.output.capacity import amounts_text, node_condition, usage_columns, usage_rows
from kubectl_pool.output.formats.table import NONE, Column, cell, field, table
from kubectl_pool.output.formats.views import Style, View
from kubectl_pool.text.escaping import printable
from kubectl_pool.text.wording import counted

Lines = Iterator[tuple[str, Iterable[str]]]
_NAMES_SHOWN = 5
_OUTCOMES = {
    "Won": "by",
    "Outranked": "not {pool}, whose precedence is lower:",
    "LostTie": "not {pool}, which loses a tie by name:",
    "Unknown": "perhaps {pool}:",
}


def _text(report: Report[Any], style: Style) -> str:
    [item] = report.items
    is_node = isinstance(item, NodeExplanation)
    text = ""
    for label, lines in _node(item) if is_node else _pod(item, style):
        for index, line in enumerate(lines):
            text += f"{'' if index else label + ':':<12}{printable(line)}\n"
    if is_node:
        columns = [Column("RESOURCE", lambda row: row.resource), *usage_columns()]
        text += "\n" + table(columns, usage_rows([item], style))
    return text


def _node(item: NodeExplanation) -> Lines:
    yield "Node", [item.name]
    yield "Status", [node_condition(item)]
    yield "Pool", [_shown(item, "pool"), *map(_rule, item.rules)]
    yield "Taints", item.taints or [NONE]
    yield "Pods", [_standings(item.pods)]
    if isinstance(item.loans, list):
        yield (
            "Lent to",
            [f"{loan.borrower}: {counted(loan.pods, 'pod')}, {amounts_text(loan.resources)}" for loan in item.loans],
        )


def _pod(item: PodExplanation, style: Style) -> Lines:
    if item.kind == "Pod":
        yield "Pod", [f"{item.namespace}/{item.name}"]
        yield "Workload", [_shown(item, "workload")]
        yield "Standing", [item.standing + (f" on {item.node}, in pool {_shown(item, 'host')}" if item.node else "")]
    else:
        yield "Workload", [f"{item.workload} in {item.namespace}"]
        yield "Pods", [_standings(item.pods) + ("" if item.replicas is None else f"; it wants {item.replicas}")]
    yield "Home", [_shown(item, "home"), *map(_rule, item.rules)]
    if item.kind == "Pod":
        yield "Rank", _rank(item)
    yield "Priority", [_shown(item, "priority")]
    yield "Requests", [amounts_text(item.requests) or NONE]
    yield "Pin", _pin(item.pin) if isinstance(item.pin, PinState) else [_shown(item, "pin")]
    yield "Services", [_shown(item, "services")]
    if isinstance(item.budgets, list):
        yield (
            "Budgets",
            [f"{each.name} (disruptions allowed: {cell(each.disruptions_allowed)})" for each in item.budgets] or [NONE],
        )
    else:
        yield "Budgets", [UNKNOWN.value]
    yield "Notes", item.notes
    if not isinstance(item.nodes, list):
        yield "Fits", [UNKNOWN.value]
        return
    share = f"{sum(bool(node.fits) for node in item.nodes)} of {counted(len(item.nodes), 'node')}"
    yield (
        "Fits",
        [f"{share} can take {'it' if item.kind == 'Pod' else 'one more pod'}", *_places(item.nodes, True, style)],
    )
    yield "May fit", _places(item.nodes, None, style)
    yield "Why not", [line for group in item.obstacles for line in (group.reason, f"  {_names(group.nodes, style)}")]


def _rule(rule: RuleVerdict) -> str:
    lead = _OUTCOMES[rule.outcome].format(pool=rule.pool)
    return f"  {lead} {Location(rule.file, rule.line)} (precedence {rule.precedence})"


def _rank(item: PodExplanation) -> Iterator[str]:
    yield f"{item.rank} of {item.ranked} in pool {item.pool}" if item.rank else _shown(item, "rank")
    for relation, other in (("behind", item.behind), ("ahead of", item.ahead_of)):
        if other:
            yield f"  {relation} {other.pod}, by {other.key}"


def _pin(pin: PinState) -> Iterator[str]:
    source = f'PinPolicy "{pin.policy}"' if pin.policy else "hand"
    yield f"{pin.target} ({pin.mode}), on {pin.workload}, by {source}"
    if not pin.in_force:
        yield "  not in force: the template has lost it; pin it again"
    else:
        yield (
            "  in force"
            + {True: "", False: " in the template, but not rolled out yet", None: " in the template"}[pin.rolled_out]
        )


def _places(nodes: Sequence[NodeFit], fits: bool | None, style: Style) -> Iterator[str]:
    by_pool: dict[tuple[str, str], list[str]] = {}
    for node in nodes:
        if node.fits is fits:
            by_pool.setdefault((cell(node.pool), node.standing), []).append(node.name)
    for (pool, standing), names in by_pool.items():
        yield f"{'  ' if fits else ''}in pool {pool}, as {standing}: {_names(names, style)}"


def _names(names: Sequence[str], style: Style) -> str:
    if len(names) <= _NAMES_SHOWN or style.format == "wide":
        return ", ".join(names)
    return f"{', '.join(names[:_NAMES_SHOWN])} and {len(names) - _NAMES_SHOWN} more"


def _standings(counts: object) -> str:
    if not isinstance(counts, dict):
        return UNKNOWN.value
    return ", ".join(f"{count} {standing}" for standing, count in counts.items()) or NONE


def _shown(item: object, attribute: str) -> str:
    return cell(field(attribute).value(item))


EXPLAIN = View("ExplainReport", PodExplanation, _text, lambda item: f"{item.kind.lower()}/{item.name}")
