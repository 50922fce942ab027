"""Pins a Pending pod itself, which can't be undone. A gated pod's affinity is narrowed, and any other pod is bound."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.nodes.new import HOSTNAME_LABEL
from kubectl_pool.core.objects import NodeSelectorTerm, Pod, PodSpec, Workload
from kubectl_pool.core.pods.node_affinity import AffinityConflictError, required_terms
from kubectl_pool.core.pods.state import gates_of, is_active, node_of
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.pin.context import BY_HAND
from kubectl_pool.engine.pin.edits import summary
from kubectl_pool.engine.pin.subjects import as_pod
from kubectl_pool.engine.pin.target_checks import TargetChecks, unknown_fit
from kubectl_pool.engine.pin.warnings import forbidden_loans
from kubectl_pool.engine.pin_spec.spec import in_force, with_pin, with_tolerations
from kubectl_pool.engine.placing.replicas import ReplicaPlacer
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.pin_plan import Change, ObjectChange, Outcome
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import Mode, Pin

_CANNOT_BE_UNDONE = Message("this changes the pod itself and can't be undone")
_ALREADY_PINNED = Message("it is already pinned there")


def pin_pods(pods: Iterable[Workload], pin: Pin, checks: TargetChecks) -> list[ObjectChange]:
    """Returns the change for each pod. Each one that is placed uses up room for the next."""
    results = ((pod, _pin_pod(pod, pin, checks)) for pod in pods)
    changes = (Change(pod, Outcome.REFUSED, each) if isinstance(each, Refusal) else each for pod, each in results)
    return [ObjectChange((change,)) for change in changes]


def _pin_pod(subject: Workload, pin: Pin, checks: TargetChecks) -> Change | Refusal:
    pod = as_pod(subject)
    if isinstance(record := checks.context.targets.record_for(pin, None), Refusal):
        return record
    if not checks.cluster.snapshot.nodes.complete:
        text = "the nodes could not be read, and a change that can't be undone is not made blindly"
        return Refusal(RefusalCode.UNKNOWN_FIT, text)
    if node := node_of(pod):
        if any(info.name == node for info in checks.target(record).nodes):
            return Change(subject, Outcome.UNCHANGED, Message(f"it is already on {node}"), record=record)
        advice = [Hint.PIN_WORKLOAD] if checks.context.view.ownership.can_be_moved_by_pin(pod) else []
        return Refusal(RefusalCode.NOT_WAITING, f"it is on {node}, and a pod can't move", *advice)
    if not is_active(pod):
        return Refusal(RefusalCode.NOT_WAITING, "it is finished or being deleted")
    warnings = (_CANNOT_BE_UNDONE, *forbidden_loans(pod, record, checks.context.view))
    change = Change(subject, Outcome.PINNED, Message(BY_HAND), record=record, warnings=warnings)
    return _narrow(change, pod, record, checks) if gates_of(pod) else _bind(change, pod, record, checks)


def _narrow(change: Change, pod: Pod, record: PinRecord, checks: TargetChecks) -> Change | Refusal:
    """The API lets us add requirements to the terms of a gated pod, but not add or remove a term."""
    own = required_terms(pod["spec"].get("affinity"))
    unchanged = Change(change.subject, Outcome.UNCHANGED, _ALREADY_PINNED, record=record)
    if in_force(pod["spec"], record):
        return unchanged
    if own and len(record.terms) > 1 and record.mode is Mode.REQUIRED:
        if not (term := _term_by_hostname(checks.target(record).nodes, checks.cluster.nodes)):
            text = f"its terms can only be appended to, and {HOSTNAME_LABEL} does not single out the target's nodes"
            return Refusal(RefusalCode.GATED_TERMS_FIXED, text)
        record = msgspec.structs.replace(record, terms=(term,))
    try:
        spec, _ = with_pin(pod["spec"], record)
    except AffinityConflictError as error:
        return Refusal(RefusalCode.AFFINITY_CONFLICT, str(error))
    if own and len(required_terms(spec.get("affinity"))) != len(own):
        text = "one of its terms rules out the target, and the API won't let a gated pod lose a term"
        return Refusal(RefusalCode.GATED_TERMS_FIXED, text)
    if spec == pod["spec"]:
        return unchanged
    change = _with_spec(change, pod, spec)
    if isinstance(placed := _place({**pod, "spec": spec}, record, checks), Refusal):
        return checks.refuse_unless_forced(change, placed)
    return change.with_warnings(*unknown_fit(placed.unknowns))


def _bind(change: Change, pod: Pod, record: PinRecord, checks: TargetChecks) -> Change | Refusal:
    """A binding bypasses the scheduler, so not even a forced pin binds a pod where it is known not to fit."""
    if record.mode is Mode.PREFERRED:
        text = "a pod without scheduling gates can only be bound, which is no preference"
        return Refusal(RefusalCode.NOT_GATED, text)
    spec, checkpoint = with_tolerations(pod["spec"], record.tolerations), checks.cluster.checkpoint()
    if isinstance(placed := _place({**pod, "spec": spec}, record, checks), Refusal):
        return placed
    change = _with_spec(change, pod, spec)
    change = replace(change, bind_to=placed.node, summary=(*change.summary, f"bind to {placed.node}"))
    if not placed.unknowns:
        return change
    if not checks.force:
        checks.cluster.roll_back(checkpoint)
    [warning] = unknown_fit(placed.unknowns)
    return checks.refuse_unless_forced(change, Refusal(RefusalCode.UNKNOWN_FIT, warning.text))


class _Placed(NamedTuple):
    node: str
    unknowns: set[str]


def _place(pod: Pod, record: PinRecord, checks: TargetChecks) -> _Placed | Refusal:
    if refusal := checks.missing_target(record):
        return refusal
    nodes = checks.target(record).usable if record.mode is Mode.REQUIRED else checks.cluster.nodes
    placer = ReplicaPlacer(Fit(checks.cluster, pod), nodes)
    if not (info := placer.place(pod)):
        return checks.why_no_node(placer.fit, nodes, RefusalCode.NO_ROOM).prefixed("it fits no node of the target: ")
    return _Placed(info.name, placer.unknowns)


def _with_spec(change: Change, pod: Pod, spec: PodSpec) -> Change:
    return replace(change, spec=spec, summary=summary(pod["spec"], spec))


def _term_by_hostname(target: Sequence[NodeInfo], nodes: Sequence[NodeInfo]) -> NodeSelectorTerm | None:
    """Returns one term that selects just the target's nodes, or None if their hostname labels can't do that."""
    hostnames = sorted({info.labels.get(HOSTNAME_LABEL, "") for info in target})
    if (
        not target
        or "" in hostnames
        or sum(info.labels.get(HOSTNAME_LABEL) in hostnames for info in nodes) != len(target)
    ):
        return None
    return {"matchExpressions": [{"key": HOSTNAME_LABEL, "operator": "In", "values": hostnames}]}
