"""Which of the jobs behind the gate a change of the rules would start, or would hold back."""

from collections.abc import Iterator

from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.pods.state import PodId, pod_id
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.jobs import gated_jobs, job_name
from kubectl_pool.engine.queue.planner import QueuePlanner
from kubectl_pool.model.differences import Difference


def queue_differences(old: ClusterView, new: ClusterView) -> Iterator[Difference]:
    """Yields a row for each pod of such a job. Its field `starts` is whether `admit` would let it go now."""
    if not (jobs := gated_jobs(new)):
        return
    before, after = _starting(old), _starting(new)
    if before is UNKNOWN or after is UNKNOWN:
        new.warnings.add("we can't tell which waiting jobs the change would start, without all pods and nodes")
        return
    for job in jobs:
        for pod in job.pods:
            if (starts := (key := pod_id(pod)) in after) != (key in before):
                pool = new.rules.pools.get(after.get(key) or before.get(key) or "")
                file, line = pool.location if pool else (None, None)
                change = "starts", not starts, starts
                yield Difference("Pod", namespace_of(pod), name_of(pod), *change, file, line, job_name(new, job))


def _starting(view: ClusterView) -> dict[PodId, str | None] | Unknown:
    """Returns the pods that would be let go, each with the pool that admits it."""
    if not (view.snapshot.pods.complete and view.snapshot.nodes.complete):
        return UNKNOWN
    planner = QueuePlanner(view, view.rules.queues)
    jobs = [
        *(each for _, each in planner.let_go),
        *(job for pool in planner.queues for job in planner.admissions(pool)),
    ]
    return {pod_id(each.pod): each.pool for job in jobs for each in job}
