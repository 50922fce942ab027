"""What evictions do to a Job, by the rules of the Job controller: its failure policy first, and then its limits."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cached_property

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, uid_of
from kubectl_pool.core.objects import Json, Pod, Workload
from kubectl_pool.core.pods import PodId, is_active, node_of, phase_of, pod_id
from kubectl_pool.core.requests import is_sidecar
from kubectl_pool.core.workload_kinds import JOB
from kubectl_pool.engine.workloads.ownership import Ownership

_DEFAULT_BACKOFF_LIMIT = 6
_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
_EXIT_CODES = (143, 137)
"""A container that is evicted exits with the first on SIGTERM, and with the second if it has to be killed."""


class _Action(IntEnum):
    """The actions of a podFailurePolicy, from the least harmful to the most."""

    Ignore = 0
    Count = 1
    FailIndex = 2
    FailJob = 3


class JobFailures:
    """Counts evictions against the backoff limits of the victims' Jobs. The counts are kept by the Job's UID."""

    def __init__(self, ownership: Ownership, pods: Iterable[Pod]) -> None:
        self._ownership, self._pods = ownership, pods
        self._actions: dict[PodId, _Action] = {}

    def caused_by(self, victims: Iterable[Pod]) -> Counter[str]:
        jobs = ((victim, self.job_of(victim)) for victim in victims)
        return Counter(uid_of(job) for victim, job in jobs if job and self._action(victim, job) is not _Action.Ignore)

    def why_it_fails(self, victim: Pod, failures: Counter[str]) -> str | None:
        """Returns what the eviction does to the victim's Job if that then fails. `failures` includes this one."""
        job = self.job_of(victim)
        if job is None or (action := self._action(victim, job)) is _Action.Ignore:
            return None
        if action is not _Action.Count:
            return f"fail its Job, by a {action.name} rule of its podFailurePolicy"
        spent, per_index = annotations_of(victim).get(_INDEX_FAILURES, ""), job["spec"].get("backoffLimitPerIndex")
        if per_index is not None and (int(spent) if spent.isdecimal() else 0) >= per_index:
            return "fail its Job, since its index has used up its backoffLimitPerIndex"
        return "take its Job past its backoffLimit" if failures[uid_of(job)] > _failures_left(job) else None

    def those_that_fail(self, victims: Iterable[Pod], earlier: Counter[str]) -> Iterator[tuple[Pod, str]]:
        """Yields each victim whose eviction, after the earlier failures and victims, fails its Job, and how."""
        failures = earlier.copy()
        for victim in victims:
            failures.update(self.caused_by([victim]))
            if why := self.why_it_fails(victim, failures):
                yield victim, why

    def running_pods_of_job(self, victim: Pod) -> list[Pod]:
        """Returns the pods that end if the victim's Job fails."""
        job = self.job_of(victim)
        return self._running.get(uid_of(job), []) if job else []

    @cached_property
    def _running(self) -> dict[str, list[Pod]]:
        by_job: dict[str, list[Pod]] = {}
        for pod in self._pods:
            if node_of(pod) and is_active(pod) and (job := self.job_of(pod)):
                by_job.setdefault(uid_of(job), []).append(pod)
        return by_job

    def job_of(self, victim: Pod) -> Workload | None:
        job = next(iter(self._ownership.owner_chain(victim).owners), None)
        return job if job and kind_of(job) == JOB else None

    def _action(self, victim: Pod, job: Workload) -> _Action:
        """Returns the most harmful action that the policy may take, since we can't know how the pod will exit."""
        if (key := pod_id(victim)) not in self._actions:
            rules = value_at(job, "spec", "podFailurePolicy", "rules") or ()
            codes = (*_EXIT_CODES, *([0] if phase_of(victim) == "Pending" else []))
            names = (next((rule["action"] for rule in rules if _matches(rule, victim, code)), "") for code in codes)
            self._actions[key] = max(_Action.__members__.get(name, _Action.Count) for name in names)
        return self._actions[key]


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


def _failures_left(job: Workload) -> float:
    spec, status = job["spec"], job.get("status", {})
    failed = status.get("failed", 0) + len(value_at(status, "uncountedTerminatedPods", "failed") or ())
    if spec.get("podReplacementPolicy") == "Failed":  # it then counts a terminating pod only once that has ended
        failed += status.get("terminating", 0)
    default = math.inf if "backoffLimitPerIndex" in spec else _DEFAULT_BACKOFF_LIMIT
    return float(spec.get("backoffLimit", default) - failed)
