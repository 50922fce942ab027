"""What evictions do to a Job, by the rules of the Job controller: its failure policy first, and then its limits."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.metadata import annotations_of, count_in, name_of, uid_of
from kubectl_pool.core.objects import Json, Pod, Workload
from kubectl_pool.core.pods.requests import is_sidecar
from kubectl_pool.core.pods.state import is_finished, is_terminating, phase_of
from kubectl_pool.core.workloads.pod_loss import EXIT_CODES, Effect, Loss

_DEFAULT_BACKOFF_LIMIT = 6
_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
_TRACKING = "batch.kubernetes.io/job-tracking"
_JOB_CONTROLLER = "kubernetes.io/job-controller"


class _Action(IntEnum):
    """The actions of a podFailurePolicy, from the least harmful to the most."""

    Ignore = 0
    Count = 1
    FailIndex = 2
    FailJob = 3


def loss_to_job(victim: Pod, job: Workload, failures: int, peers: int) -> Loss:
    """Returns what the eviction does to the pod's Job.

    `failures` are all that the Job then has, with this one. `peers` are the other pods of the victim's gang in the Job,
    each of which may exit for lack of it.
    """
    if not (spec := job.get("spec")):
        return Loss(Effect.MAY_FAIL, job, "it could not be found")
    if (manager := spec.get("managedBy", _JOB_CONTROLLER)) != _JOB_CONTROLLER:
        return Loss(Effect.MAY_FAIL, job, f"it is managed by {manager}, whose rules we do not know")
    if "completions" not in spec and value_at(job, "status", "succeeded"):
        return Loss(Effect.MAY_FAIL, job, "with no completions it replaces no pod once one has succeeded")
    if (action := _action(victim, job)) is _Action.Ignore:
        return Loss()
    if action is not _Action.Count:
        return Loss(Effect.FAILS, job, f"its podFailurePolicy says {action.name}")
    spent, per_index = count_in(annotations_of(victim).get(_INDEX_FAILURES)) or 0, spec.get("backoffLimitPerIndex")
    if per_index is not None and spent >= per_index:
        return Loss(Effect.FAILS, job, "the pod's index has used up its backoffLimitPerIndex")
    if failures > (limit := spec.get("backoffLimit", _DEFAULT_BACKOFF_LIMIT if per_index is None else math.inf)):
        return Loss(Effect.FAILS, job, f"it would be past its backoffLimit of {limit}")
    if failures + peers > limit:
        why = f"it would be past its backoffLimit of {limit} if the rest of the gang exits for lack of this pod"
        return Loss(Effect.MAY_FAIL, job, why)
    return Loss()


def is_counted(victim: Pod, job: Workload) -> bool:
    """Whether the Job may count the pod's eviction as a failure."""
    return _action(victim, job) is not _Action.Ignore


def failures_so_far(job: Workload, pods: Sequence[Pod], is_evicted: Callable[[Pod], bool]) -> int:
    """Returns the failures that the Job has counted or is going to.

    Its status can lag by minutes. The controller first lists a failed pod as uncounted, then removes the pod's
    finalizer, and then counts it. So none is missed if the pods were read before the Job was.
    """
    uncounted = set(value_at(job, "status", "uncountedTerminatedPods", "failed") or ())
    tracked = [pod for pod in pods if _TRACKING in pod["metadata"].get("finalizers", ())]
    # A dump that was written by hand may have no finalizers.
    for pod in tracked or (each for each in pods if not is_finished(each)):
        has_failed = phase_of(pod) == "Failed" or is_terminating(pod)
        if phase_of(pod) != "Succeeded" and (is_counted(pod, job) if is_evicted(pod) else has_failed):
            uncounted.add(uid_of(pod) or name_of(pod))
    return int(value_at(job, "status", "failed") or 0) + len(uncounted)


def _action(victim: Pod, job: Workload) -> _Action:
    """Returns the most harmful action that the policy may take, since we can't know how the pod will exit."""
    if not (rules := value_at(job, "spec", "podFailurePolicy", "rules")):
        return _Action.Count
    codes = (*EXIT_CODES, *([0] if phase_of(victim) == "Pending" else []))
    names = (next((rule["action"] for rule in rules if _matches(rule, victim, code)), "") for code in codes)
    return max(_Action.__members__.get(name, _Action.Count) for name in names)


def _matches(rule: Json, victim: Pod, exit_code: int) -> bool:
    """Whether the rule matches the pod once it has been evicted. An exit code of 0 matches no rule on exit codes."""
    if codes := rule.get("onExitCodes"):
        spec = victim["spec"]
        started = (each for each in spec.get("initContainers", ()) if is_sidecar(each) or phase_of(victim) == "Pending")
        names = (None, *(each.get("name") for each in (*spec.get("containers", ()), *started)))
        is_listed = exit_code in (codes.get("values") or ())
        return exit_code != 0 and codes.get("containerName") in names and is_listed == (codes.get("operator") == "In")
    conditions = {each.get("type"): each.get("status") for each in victim.get("status", {}).get("conditions", ())}
    conditions |= {"DisruptionTarget": "True", "Ready": "False", "ContainersReady": "False"}
    patterns = rule.get("onPodConditions") or ()
    return any(conditions.get(each.get("type")) == each.get("status", "True") for each in patterns)
