"""Foresees the pod that a workload would create: its template, with what its controller and the API server add."""

from typing import NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.admission import admitted, priority_class_of
from kubectl_pool.core.fields import DECLARED, value_at
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod, PodSpec, Workload
from kubectl_pool.core.templates import Template
from kubectl_pool.core.workload_kind import RolloutStyle
from kubectl_pool.core.workload_kinds import workload_kind_of
from kubectl_pool.engine.fit.reasons import Cause, Reason
from kubectl_pool.engine.workloads.update_strategy import first_ordinal, has_ordinals
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.snapshot import Snapshot

NEW_REVISION = "new-revision"
"""The value that stands in for the hash of a template that has no pods yet."""

_DAEMON_TOLERATES = {
    "NoExecute": ("not-ready", "unreachable"),
    "NoSchedule": ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"),
}


def want_for_expected_pods(needs: Needs) -> None:
    """Asks for what `expected_pod` reads for every template. Only one that names a RuntimeClass needs those too."""
    needs.want(kinds.LIMIT_RANGE, DECLARED)
    needs.want(kinds.PRIORITY_CLASS, DECLARED)


class ExpectedPod(NamedTuple):
    """A pod that does not exist yet, as we expect the API server to admit it."""

    pod: Pod
    reasons: tuple[Reason, ...] = ()
    """Why the server would not admit it, or why we can't be sure of it. These hold for every node."""


def expected_pod(
    snapshot: Snapshot, template: Template, spec: PodSpec, *, pod_maker: Workload, revision: str = NEW_REVISION
) -> ExpectedPod:
    """Returns the pod that would be made if the template had this spec.

    `pod_maker` is the workload that creates the pod, which is another one only if that refers to this template.
    """
    namespace = namespace_of(pod_maker)
    limit_ranges, runtime_classes = snapshot.of(kinds.LIMIT_RANGE), snapshot.of(kinds.RUNTIME_CLASS)
    runtime_name = spec.get("runtimeClassName", "")
    sent = template.pod(_with_daemon_tolerations(pod_maker, spec), pod_maker)
    if label := workload_kind_of(pod_maker).revision_label:
        sent["metadata"]["labels"] = sent["metadata"].get("labels", {}) | {label: revision}
    pod = admitted(sent, limit_ranges.within(namespace), runtime_classes.get(runtime_name))

    reasons = []
    if not limit_ranges.covers(namespace):
        reasons.append(Reason.unknown("the LimitRanges, which may add requests, could not be read"))
    if runtime_name and not runtime_classes.get(runtime_name):
        reasons.append(_missing("RuntimeClass", runtime_name, read=runtime_classes.complete))
    priority_classes = snapshot.of(kinds.PRIORITY_CLASS)
    if priority_class := priority_class_of(spec, priority_classes.items):
        pod["spec"]["priorityClassName"] = name_of(priority_class)
        pod["spec"]["priority"] = priority_class.get("value", 0)
        pod["spec"]["preemptionPolicy"] = priority_class.get("preemptionPolicy", "PreemptLowerPriority")
    elif priority_classes.complete and spec.get("priorityClassName"):
        reasons.append(_missing("PriorityClass", spec["priorityClassName"], read=True))
    elif priority_classes.complete:
        pod["spec"]["priority"] = 0
    return ExpectedPod(pod, tuple(reasons))


def replica(pod: Pod, workload: Workload, index: int, template: Template) -> Pod:
    """Returns the pod as the replica of that index: with a name, and with the volume claims of its ordinal."""
    if not has_ordinals(workload):  # the capital letter of the kind keeps the name apart from any real pod's
        parts = name_of(workload), workload["kind"], *([] if template.is_usual else [template.key]), str(index)
        return {**pod, "metadata": pod["metadata"] | {"name": "-".join(parts)}}
    name = f"{name_of(workload)}-{index + first_ordinal(workload)}"
    claimed = {
        value_at(each, "metadata", "name"): each for each in value_at(workload, "spec", "volumeClaimTemplates") or ()
    }
    volumes = [volume for volume in pod["spec"].get("volumes", ()) if volume["name"] not in claimed]
    volumes += (
        {"name": each, "persistentVolumeClaim": {"claimName": f"{each}-{name}"}, "claimTemplate": claimed[each]}
        for each in claimed
    )
    return {**pod, "metadata": pod["metadata"] | {"name": name}, "spec": pod["spec"] | {"volumes": volumes}}


def _with_daemon_tolerations(workload: Workload, spec: PodSpec) -> PodSpec:
    if workload_kind_of(workload).rollout is not RolloutStyle.PER_NODE:
        return spec
    tolerations = list(spec.get("tolerations", ()))
    for effect, names in _DAEMON_TOLERATES.items():
        for name in (*names, *(["network-unavailable"] if spec.get("hostNetwork") and effect == "NoSchedule" else [])):
            tolerations.append({"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": effect})
    return spec | {"tolerations": tolerations}


def _missing(kind: str, name: str, *, read: bool) -> Reason:
    if read:
        return Reason(Cause.ADMISSION, f'its {kind} "{name}" does not exist, so no pod would be admitted')
    return Reason.unknown(f'its {kind} "{name}" could not be read')
