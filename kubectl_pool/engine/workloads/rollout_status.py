"""How far a rollout has come, by the same fields that `kubectl rollout status` reads."""

from collections.abc import Iterable
from typing import NamedTuple

from kubectl_pool.core.fields import METADATA, Fields, value_at
from kubectl_pool.core.metadata import labels_of, name_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods import is_ready
from kubectl_pool.core.workload_kinds import workload_kind_of
from kubectl_pool.core.workloads import desired_replicas
from kubectl_pool.engine.workloads.update_strategy import partition_of, why_pods_stay

STALL_REASON_FIELDS = METADATA | Fields(whole=frozenset({("status",)}))
"""The fields of a pod that `stall_reason` reads."""


class RolloutStatus(NamedTuple):
    """The state of a rollout at one moment."""

    is_complete: bool
    text: str
    is_past_deadline: bool = False
    """Whether its controller reports that the workload's own progress deadline has passed."""


def can_follow(workload: Workload) -> bool:
    """Whether a change of its template starts a rollout whose end we can tell."""
    return workload_kind_of(workload).rollout_counts is not None and not why_pods_stay(workload)


def rollout_status(workload: Workload) -> RolloutStatus:
    """Returns the state of the rollout of a workload that we can follow."""
    status, fields = workload.get("status", {}), workload_kind_of(workload).rollout_counts
    assert fields
    # An Argo Rollout keeps this number in a string.
    if str(status.get("observedGeneration")) != str(workload["metadata"].get("generation")):
        return RolloutStatus(False, "its controller has not seen the change yet")
    wanted = desired_replicas(workload) or 0
    updated, available, total = (status.get(name, 0) for name in fields)
    to_update = max(wanted - partition_of(workload), 0)
    return RolloutStatus(
        updated >= to_update and available >= wanted and total <= wanted,
        f"{updated} of {to_update} updated, {available} of {wanted} available",
        any(each.get("reason") == "ProgressDeadlineExceeded" for each in status.get("conditions") or ()),
    )


def stall_reason(workload: Workload, pods: Iterable[Pod]) -> str | None:
    """Returns what the workload, or else the first of its pods that is not ready, reports to be wrong."""
    for condition in value_at(workload, "status", "conditions") or ():
        if condition.get("type") == "ReplicaFailure":
            return str(condition.get("message"))
    pod = min((pod for pod in pods if not is_ready(pod)), key=name_of, default=None)
    return f"pod/{name_of(pod)} is {_state_of(pod, workload)}" if pod else None


def _state_of(pod: Pod, workload: Workload) -> str:
    for condition in value_at(pod, "status", "conditions") or ():
        if condition.get("type") == "PodScheduled" and condition.get("status") == "False":
            revision = labels_of(pod).get(workload_kind_of(workload).revision_label or "")
            is_old = value_at(workload, "status", "updateRevision") not in (None, revision)
            stuck = " (it has the old template, and only deleting it lets the rollout go on)" if is_old else ""
            return f"{condition.get('reason')}: {condition.get('message', '').partition('. ')[0]}{stuck}"
    for container in value_at(pod, "status", "containerStatuses") or ():
        if reason := value_at(container, "state", "waiting", "reason"):
            return f"in {reason}"
    return "not ready"
