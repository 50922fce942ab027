"""The output of `explain`, which is lines with labels, as in `kubectl describe`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import astuple

from kubectl_pool.core.unknown import UNKNOWN, Answer
from kubectl_pool.core.workload_kinds import USUAL_PATHS
from kubectl_pool.model.explanation import (
    NewNodeFit,
    NodeDevice,
    NodeExplanation,
    NodeFit,
    PinState,
    PodExplanation,
    RuleOutcome,
    RuleVerdict,
    ShareState,
)
from kubectl_pool.model.policy import Location
from kubectl_pool.model.reports import Report
from kubectl_pool.output.amounts import amount_cell, amounts_text
from kubectl_pool.output.capacity import node_condition, usage_columns, usage_rows
from kubectl_pool.output.formats.table import NONE_TEXT, UNKNOWN_TEXT, Column, cell, table
from kubectl_pool.output.formats.views import Style, View
from kubectl_pool.text.escaping import printable
from kubectl_pool.text.wording import counted

Lines = Iterator[tuple[str, Iterable[str]]]
_NAMES_SHOWN = 5
_OUTCOMES = {
    RuleOutcome.WON: "by",
    RuleOutcome.OUTRANKED: "not {pool}, whose precedence is lower:",
    RuleOutcome.LOST_TIE: "not {pool}, which loses a tie by name:",
    RuleOutcome.UNKNOWN: "perhaps {pool}:",
}


def _text(report: Report[Any], style: Style) -> str:
    return "\n".join(_item_text(item, style) for item in report.items)


def _item_text(item: PodExplanation | NodeExplanation, style: Style) -> str:
    text = ""
    for label, lines in _node(item) if isinstance(item, NodeExplanation) else _pod(item, style):
        for index, line in enumerate(lines):
            text += f"{'' if index else label + ':':<12}{printable(line)}\n"
    if isinstance(item, NodeExplanation):
        columns = [Column("RESOURCE", lambda row: row.resource), *usage_columns()]
        text += "\n" + table(columns, usage_rows([item], style))
    return text


def _node(item: NodeExplanation) -> Lines:
    yield "Node", [item.name]
    yield "Status", [node_condition(item)]
    yield "Pool", [cell(item.pool), *map(_rule, item.rules)]
    yield "Taints", item.taints or [NONE_TEXT]
    yield "Pods", [_standings(item.pods)]
    yield "Devices", map(_device, item.devices or ())
    if isinstance(item.loans, list):
        yield (
            "Lent to",
            [f"{loan.borrower}: {counted(loan.pods, 'pod')}, {amounts_text(loan.resources)}" for loan in item.loans],
        )


def _device(device: NodeDevice) -> str:
    lead = f"{device.name.rpartition('/')[2]} ({', '.join(device.classes) or 'in no class'})"
    if not device.claims:
        return f"{lead} is free"
    return f"{lead} is held by {', '.join(device.pods) or 'no pod'}, through the claim {', '.join(device.claims)}"


def _pod(item: PodExplanation, style: Style) -> Lines:
    if item.kind == "Pod":
        yield "Pod", [f"{item.namespace}/{item.name}"]
        yield "Workload", [cell(item.workload)]
        yield "Standing", [item.standing + (f" on {item.node}, in pool {cell(item.host)}" if item.node else "")]
    else:
        yield "Workload", [f"{item.workload} in {item.namespace}"]
        yield "Template", [item.template] if item.template and item.template not in USUAL_PATHS else []
        yield (
            "Pods",
            [_standings(item.pods) + (f"; it wants {item.replicas}" if isinstance(item.replicas, int) else "")],
        )
    yield "Home", [cell(item.home), *map(_rule, item.rules)]
    if item.team is not None:
        yield "Team", [cell(item.team), *([f"  by {Location(*astuple(item.team_rule))}"] if item.team_rule else [])]
        yield "Share", [line for each in item.shares or () for line in _share(each, item)] or [cell(item.share)]
    if item.kind == "Pod":
        yield "Rank", _rank(item)
    yield "Priority", [cell(item.priority)]
    yield "Requests", [amounts_text(item.requests) or NONE_TEXT]
    yield "Pin", _pin(item.pin) if isinstance(item.pin, PinState) else [cell(item.pin)]
    yield "Services", [cell(item.services)]
    if isinstance(item.budgets, list):
        yield (
            "Budgets",
            [f"{each.name} (disruptions allowed: {cell(each.disruptions_allowed)})" for each in item.budgets]
            or [NONE_TEXT],
        )
    else:
        yield "Budgets", [UNKNOWN_TEXT]
    yield "Notes", item.notes
    yield "New nodes", map(_new_node, item.new_nodes or ())
    if not isinstance(item.nodes, list):
        yield "Fits", [UNKNOWN_TEXT]
        return
    share = f"{sum(node.fits is True for node in item.nodes)} of {counted(len(item.nodes), 'node')}"
    yield (
        "Fits",
        [f"{share} can take {'it' if item.kind == 'Pod' else 'one more pod'}", *_places(item.nodes, True, style)],
    )
    yield "May fit", _places(item.nodes, UNKNOWN, style)
    yield "Why not", [line for group in item.obstacles for line in (group.reason, f"  {_names(group.nodes, style)}")]


def _new_node(fit: NewNodeFit) -> str:
    verdict = {True: "would take it", False: "would not take it: ", UNKNOWN: "may take it, but "}[fit.fits]
    verdict += "; ".join(fit.reasons)
    return f"in pool {fit.pool}, a new node of {fit.source} {verdict}"


def _rule(rule: RuleVerdict) -> str:
    lead = _OUTCOMES[rule.outcome].format(pool=rule.pool)
    return f"  {lead} {Location(rule.file, rule.line)} (precedence {rule.precedence})"


def _share(state: ShareState, item: PodExplanation) -> Iterator[str]:
    is_there = bool(item.node) and state.pool == item.host
    share = "it asks for nothing that is counted" if state.share is None else cell(state.share)
    lead = share if is_there or state.share is None else f"it would be {share}"
    is_in_queue = item.kind == "Pod" and not item.node and state.pool == item.home and state.share is not None
    after = ", after its team's waiting pods of higher rank" if is_in_queue else ""
    yield f"{lead} in pool {state.pool}{after}, by {Location(state.file, state.line)}"
    for name, used in state.requests.items():
        parts = [f"the team uses {amount_cell(name, used)}"]
        if name in state.guaranteed:
            taken, guaranteed = (amount_cell(name, each[name]) for each in (state.guarantee_used, state.guaranteed))
            parts.append(f"its Guaranteed pods hold {taken} of the {guaranteed} guaranteed")
        if name in state.limit:
            parts.append(f"its limit is {amount_cell(name, state.limit[name])}")
        yield f"  {name}: {'; '.join(parts)}"


def _rank(item: PodExplanation) -> Iterator[str]:
    yield f"{item.rank} of {item.ranked} in pool {item.pool}" if isinstance(item.rank, int) else cell(item.rank)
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
            + {True: "", False: " in the template, but not rolled out yet", UNKNOWN: " in the template"}[pin.rolled_out]
        )


def _places(nodes: Sequence[NodeFit], fits: Answer, style: Style) -> Iterator[str]:
    by_pool: dict[tuple[str, str], list[str]] = {}
    for node in nodes:
        if node.fits is fits:
            by_pool.setdefault((cell(node.pool), node.standing), []).append(node.name)
    for (pool, standing), names in by_pool.items():
        yield f"{'  ' if fits is True else ''}in pool {pool}, as {standing}: {_names(names, style)}"


def _names(names: Sequence[str], style: Style) -> str:
    if len(names) <= _NAMES_SHOWN or style.format == "wide":
        return ", ".join(names)
    return f"{', '.join(names[:_NAMES_SHOWN])} and {len(names) - _NAMES_SHOWN} more"


def _standings(counts: object) -> str:
    if not isinstance(counts, dict):
        return UNKNOWN_TEXT
    return ", ".join(f"{count} {standing}" for standing, count in counts.items()) or NONE_TEXT


EXPLAIN = View(
    "ExplainReport",
    PodExplanation,
    _text,
    lambda item: f"{item.kind.lower()}/{item.name}",
    added_fields=("template", "team", "share", "teamRule", "shares", "devices"),
)
