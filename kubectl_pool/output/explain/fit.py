"""The lines of `explain` that say how long a pod has waited, where it fits, and why it does not fit elsewhere."""

import textwrap
from collections.abc import Iterator, Sequence

from kubectl_pool.core.unknown import UNKNOWN, Answer
from kubectl_pool.model.explanation import FunnelStep, NewNodeFit, NodeFit, PodExplanation, VerdictCause
from kubectl_pool.output.explain.details import Lines
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import UNKNOWN_TEXT, cell
from kubectl_pool.text.wording import counted, duration_text, some_of

_STEPS_SHOWN, _LONGEST_MESSAGE = 4, 300
_NOT_ABOUT_NODES = (VerdictCause.FINISHED, VerdictCause.ADMISSION_REFUSED)
_HELD_BACK = (VerdictCause.SUSPENDED, VerdictCause.QUOTA_EXCEEDED, VerdictCause.GATED)
"""With these causes, the nodes are worth more than a line only if the pod would then fit none."""


def waiting_lines(item: PodExplanation, style: Style) -> Lines:
    if not (waiting := item.waiting):
        return
    subject = "it" if item.kind == "Pod" else waiting.pod
    yield (
        "Waiting",
        [] if waiting.seconds is UNKNOWN else [f"{subject} has waited for {duration_text(waiting.seconds)}"],
    )
    if (message := waiting.scheduler_message) and style.format == "wide":
        yield "Scheduler", [message]
    elif message and item.cause in (VerdictCause.FITS, VerdictCause.UNKNOWN):  # otherwise the verdict says it better
        yield "Scheduler", [textwrap.shorten(message, _LONGEST_MESSAGE)]


def fit_lines(item: PodExplanation, style: Style) -> Lines:
    if not isinstance(item.nodes, list):
        yield "Fits", [UNKNOWN_TEXT]
        return
    fitting = sum(node.fits is True for node in item.nodes)
    lead = f"{fitting} of {counted(len(item.nodes), 'node')} can take {'it' if item.kind == 'Pod' else 'one more pod'}"
    wants_no_more = item.cause is VerdictCause.SCHEDULED and item.kind != "Pod"
    if style.format == "wide":
        yield "Fits", [lead, *_places(item.nodes, True, style)]
        yield "May fit", _places(item.nodes, UNKNOWN, style)
        yield "Why not", [line for group in item.obstacles for line in (group.reason, f"  {', '.join(group.nodes)}")]
    elif item.cause in _NOT_ABOUT_NODES or wants_no_more:
        return
    elif item.cause in _HELD_BACK and fitting:
        yield "Fits", [lead]
    else:
        yield "Fits", [lead, *_places(item.nodes, True, style)] if fitting else []
        yield "Why not", _funnel(item.funnel, style)
    yield "New nodes", map(_new_node, item.new_nodes or ())


def _funnel(steps: Sequence[FunnelStep], style: Style) -> Iterator[str]:
    """Only the nodes that match are named, since the others are out whatever happens on them."""
    # One more step is shown if it is the last anyway, or if its nodes match.
    shows_one_more = len(steps) <= _STEPS_SHOWN + 1 or steps[_STEPS_SHOWN].match
    shown = steps[: _STEPS_SHOWN + 1 if shows_one_more else _STEPS_SHOWN]
    for step in shown:
        yield f"{counted(len(step.nodes), 'node')}: {step.reason}"
        if step.match:
            yield f"  {_names(step.nodes, style)}"
    if others := sum(len(step.nodes) for step in steps[len(shown) :]):
        yield f"{counted(others, 'node')}: other reasons, which -o wide shows"


def _names(names: Sequence[str], style: Style) -> str:
    return ", ".join(names) if style.format == "wide" else some_of(names)


def _new_node(fit: NewNodeFit) -> str:
    verdict = {True: "would take it", False: "would not take it: ", UNKNOWN: "may take it, but "}[fit.fits]
    verdict += "; ".join(fit.reasons)
    return f"in pool {fit.pool}, a new node of {fit.source} {verdict}"


def _places(nodes: Sequence[NodeFit], fits: Answer, style: Style) -> Iterator[str]:
    by_pool: dict[tuple[str, str], list[str]] = {}
    for node in nodes:
        if node.fits is fits:
            by_pool.setdefault((cell(node.pool), node.standing), []).append(node.name)
    for (pool, standing), names in by_pool.items():
        yield f"{'  ' if fits is True else ''}in pool {pool}, as {standing}: {_names(names, style)}"
