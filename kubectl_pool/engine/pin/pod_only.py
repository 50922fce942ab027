"""Pinning a pod itself, which can't be undone: narrowing a gated pod's affinity, or binding a waiting one."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.node_affinity import required_terms
from kubectl_pool.core.objects import NodeSelectorTerm, Pod, PodSpec
from kubectl_pool.core.pods import gates_of, is_active, node_of
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.placing import ReplicaPlacer
from kubectl_pool.engine.pin.edits import differences, summary
from kubectl_pool.engine.pin.planner import decide_each
from kubectl_pool.engine.pin.subjects import Subject, as_pod
from kubectl_pool.engine.pin.target_checks import StrandedError, TargetChecks, unknown_fit
from kubectl_pool.engine.pin.warnings import forbidden_loans
from kubectl_pool.engine.pin_spec.spec import in_force, with_pin, with_tolerations
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.policy import Mode, Pin

_HOSTNAME = "kubernetes.io/hostname"
_FINAL = "this changes the pod itself and can't be undone"


def pin_pods(subjects: Iterable[Subject], pin: Pin, checks: TargetChecks) -> list[Change]:
    def decide(subject: Subject) -> Change:
        pod, record = as_pod(subject.workload), checks.pinning.choice.record_for(pin, None)
        if not checks.room.snapshot.nodes.complete:
            raise PoolError("the nodes could not be read, and a change that can't be undone is not made blindly")
        if node := node_of(pod):
            if any(info.name == node for info in checks.target_nodes(record)):
                return Change(subject.workload, Outcome.UNCHANGED, f"it is already on {node}", record)
            raise PoolError(f"it is on {node}, and a pod can't move; pin its workload, without --pod-only")
        if not is_active(pod):
            raise PoolError("it is finished or being deleted")
        warnings = (_FINAL, *forbidden_loans(subject.workload, record, checks.pinning))
        change = Change(subject.workload, Outcome.PINNED, "asked for on the command line", record, warnings=warnings)
        return _narrow(change, pod, record, checks) if gates_of(pod) else _bind(change, pod, record, checks)

    return decide_each(subjects, decide)


def _narrow(change: Change, pod: Pod, record: PinRecord, checks: TargetChecks) -> Change:
    """The API lets a gated pod's terms be appended to, but not added to or removed."""
    own = required_terms(pod["spec"].get("affinity"))
    if in_force(pod["spec"], record):
        return replace(change, outcome=Outcome.UNCHANGED, reason="it is already pinned there", warnings=())
    if own and len(record.terms) > 1 and record.mode is Mode.REQUIRED:
        record = msgspec.structs.replace(record, terms=(_by_hostname(checks.target_nodes(record), checks),))
    spec, _ = with_pin(pod["spec"], record)
    if own and len(required_terms(spec.get("affinity"))) != len(own):
        raise PoolError("one of its terms rules out the target, and the API won't let a gated pod lose a term")
    if spec == pod["spec"]:
        return replace(change, outcome=Outcome.UNCHANGED, reason="it is already pinned there", warnings=())
    change = _with_spec(change, pod, spec)
    try:
        nodes = checks.room.nodes if record.mode is Mode.PREFERRED else None
        _, doubts = _place({**pod, "spec": spec}, record, checks, nodes)
    except StrandedError as error:
        return checks.stranding(change, error)
    return replace(change, warnings=(*change.warnings, *unknown_fit(doubts)))


def _bind(change: Change, pod: Pod, record: PinRecord, checks: TargetChecks) -> Change:
    """A binding goes past the scheduler, so not even --force binds a pod where it is known not to fit."""
    if record.mode is Mode.PREFERRED:
        raise PoolError("a pod without scheduling gates can only be bound, which is no preference")
    spec, mark = with_tolerations(pod["spec"], record.tolerations), checks.room.mark()
    info, doubts = _place({**pod, "spec": spec}, record, checks)
    change = _with_spec(change, pod, spec)
    change = replace(change, bind_to=info.name, summary=(*change.summary, f"bind to {info.name}"))
    if doubts and not checks.force:
        checks.room.roll_back(mark)
    return checks.stranding(change, StrandedError(*unknown_fit(doubts))) if doubts else change


def _place(
    pod: Pod, record: PinRecord, checks: TargetChecks, nodes: Iterable[NodeInfo] | None = None
) -> tuple[NodeInfo, set[str]]:
    checks.check_target_exists(record)
    nodes = list(nodes or checks.target_nodes(record))
    placer = ReplicaPlacer(Fit(checks.room, pod), nodes)
    if not (info := placer.place(pod)):
        raise StrandedError(f"it fits no node of the target: {checks.why_not(placer.fit, nodes)}")
    return info, placer.doubts


def _with_spec(change: Change, pod: Pod, spec: PodSpec) -> Change:
    edits = tuple(differences(("spec",), pod["spec"], spec))
    return replace(change, spec=spec, edits=edits, summary=summary(pod["spec"], spec))


def _by_hostname(target: list[NodeInfo], checks: TargetChecks) -> NodeSelectorTerm:
    """Several nodes in one term, which only a label can do."""
    hostnames = sorted({info.labels.get(_HOSTNAME, "") for info in target})
    if (
        not target
        or "" in hostnames
        or sum(info.labels.get(_HOSTNAME) in hostnames for info in checks.room.nodes) != len(target)
    ):
        raise PoolError(f"its terms can only be appended to, and {_HOSTNAME} does not single out the target's nodes")
    return {"matchExpressions": [{"key": _HOSTNAME, "operator": "In", "values": hostnames}]}
