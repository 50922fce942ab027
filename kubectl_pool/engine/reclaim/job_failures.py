"""What evictions do to a Job, which counts each as a failure and fails for good once it has too many."""

from collections import Counter
from collections.abc import Iterable

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import uid_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.workload_kinds import JOB
from kubectl_pool.engine.workloads.ownership import Ownership

_DEFAULT_BACKOFF_LIMIT = 6


class JobFailures:
    """Counts evictions against the backoff limits of the victims' Jobs. The counts are kept by the Job's UID."""

    def __init__(self, ownership: Ownership) -> None:
        self._ownership = ownership

    def caused_by(self, victims: Iterable[Pod]) -> Counter[str]:
        return Counter(uid_of(job) for job in map(self._job_of, victims) if job)

    def is_over_limit(self, victim: Pod, failures: Counter[str]) -> bool:
        """Whether these failures take the victim's Job past its backoff limit."""
        job = self._job_of(victim)
        return job is not None and failures[uid_of(job)] > _failures_left(job)

    def first_over_backoff_limit(self, victims: Iterable[Pod], earlier: Counter[str]) -> Pod | None:
        """Returns the first victim whose eviction, after the earlier failures and victims, would fail its Job."""
        failures = earlier.copy()
        for victim in victims:
            failures.update(self.caused_by([victim]))
            if self.is_over_limit(victim, failures):
                return victim
        return None

    def _job_of(self, victim: Pod) -> Workload | None:
        """Returns the victim's controller, if that is a Job which counts an eviction as a failure."""
        job = next(iter(self._ownership.owner_chain(victim).owners), None)
        if job is None or kind_of(job) != JOB:
            return None
        ignored = (
            condition.get("type")
            for rule in value_at(job, "spec", "podFailurePolicy", "rules") or ()
            if rule.get("action") == "Ignore"
            for condition in rule.get("onPodConditions") or ()
        )
        return None if "DisruptionTarget" in ignored else job


def _failures_left(job: Workload) -> int:
    spec = job["spec"]
    if "backoffLimitPerIndex" in spec:
        return int(spec["backoffLimitPerIndex"])
    return int(spec.get("backoffLimit", _DEFAULT_BACKOFF_LIMIT) - (value_at(job, "status", "failed") or 0))
