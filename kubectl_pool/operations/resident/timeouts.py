"""Gives up on a job for which nodes are held once it has made no progress for too long."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import PodId, display_name, pod_id
from kubectl_pool.core.times import parse_time
from kubectl_pool.engine.reclaim.begun import BegunJob
from kubectl_pool.model.reclaim_plan import ReclaimStep
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.reclaim.group_run import not_scheduled


class Timeouts:
    """The time runs from the deletion deadline of the pods that a job waits for or, once those have gone, from then."""

    def __init__(self, seconds: float, is_ahead: Callable[[datetime], bool]) -> None:
        self._seconds, self._is_ahead = seconds, is_ahead
        self._since: dict[PodId, datetime] = {}

    def divide(self, begun: Sequence[BegunJob], now: datetime) -> tuple[list[BegunJob], list[ReclaimStep]]:
        """Returns the jobs that still have time, and the steps of the others as Failed."""
        in_time, failed, before, self._since = [], list[ReclaimStep](), self._since, {}
        for job in begun:
            key = pod_id(job.steps[0].pod)
            going = [pod for step in job.steps for pod in (*step.leaving, *(each.pod for each in step.victims))]
            deadlines = filter(None, (parse_time(pod["metadata"].get("deletionTimestamp")) for pod in going))
            since = max(deadlines, default=min(before.get(key, now), now))
            if not self._seconds or self._is_ahead(since + timedelta(seconds=self._seconds)):
                self._since[key] = since
                in_time.append(job)
            else:
                failed += (step.as_failed(_why_overdue(job, going)) for step in job.steps)
        return in_time, failed


def _why_overdue(job: BegunJob, going: Sequence[Pod]) -> Refusal:
    if job.fits_now:
        return not_scheduled(job.steps[0].pod)
    if going:
        return Refusal(RefusalCode.TIMEOUT, f"timed out waiting for {', '.join(map(display_name, going))} to leave")
    return Refusal(RefusalCode.NOT_RELEASED, "the devices or volumes of the pods that have left are not free yet")
