"""How far a rollout has come, by the same fields that `kubectl rollout status` reads."""

from collections.abc import Iterable
from typing import NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import labels_of, name_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods import is_ready
from kubectl_pool.core.workloads import desired_replicas
from kubectl_pool.engine.workloads.restarts import partition_of, why_pods_stay


class Progress(NamedTuple):
    done: bool
    text: str
    gave_up: bool = False
    """Whether its controller has."""


def can_follow(workload: Workload) -> bool:
    known = (kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.DAEMON_SET, *kinds.CUSTOM_WORKLOADS)
    return kind_of(workload) in known and not why_pods_stay(workload)


def progress(workload: Workload) -> Progress:
    status = workload.get("status", {})
    # An Argo Rollout keeps this number in a string.
    if str(status.get("observedGeneration")) != str(workload["metadata"].get("generation")):
        return Progress(False, "its controller has not seen the change yet")
    wanted = desired_replicas(workload) or 0
    if kind_of(workload) == kinds.DAEMON_SET:
        fields = "updatedNumberScheduled", "numberAvailable", "currentNumberScheduled"
    else:
        fields = "updatedReplicas", "availableReplicas", "replicas"
    updated, available, total = (status.get(name, 0) for name in fields)
    to_update = max(wanted - partition_of(workload), 0)
    gave_up = any(each.get("reason") == "ProgressDeadlineExceeded" for each in status.get("conditions") or ())
    done = updated >= to_update and available >= wanted and total <= wanted
    return Progress(done, f"{updated} of {to_update} updated, {available} of {wanted} available", gave_up)


def hindrance(workload: Workload, pods: Iterable[Pod]) -> str | None:
    """What the workload or one of its pods says is wrong."""
    for condition in value_at(workload, "status", "conditions") or ():
        if condition.get("type") == "ReplicaFailure":
            return str(condition.get("message"))
    for pod in sorted((pod for pod in pods if not is_ready(pod)), key=name_of):
        for condition in value_at(pod, "status", "conditions") or ():
            if condition.get("type") == "PodScheduled" and condition.get("status") == "False":
                revision = labels_of(pod).get("controller-revision-hash")
                is_old = value_at(workload, "status", "updateRevision") not in (None, revision)
                stuck = " (it has the old template, and only deleting it lets the rollout go on)" if is_old else ""
                first_sentence = condition.get("message", "").partition(". ")[0]
                return f"pod/{name_of(pod)} is {condition.get('reason')}: {first_sentence}{stuck}"
        for container in value_at(pod, "status", "containerStatuses") or ():
            if reason := value_at(container, "state", "waiting", "reason"):
                return f"pod/{name_of(pod)} is in {reason}"
        return f"pod/{name_of(pod)} is not ready"
    return None
