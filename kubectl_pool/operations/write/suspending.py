"""Suspends a workload to send it back to the queue, and resumes it. Its annotation says which are ours to resume."""

from collections.abc import Callable

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.retry import has_status, retry
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.fields import WHOLE, value_at
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.workloads.table import workload_kind_of
from kubectl_pool.model.queue import Suspension, suspension_of
from kubectl_pool.operations.write.run import Run

_ATTEMPTS = 8
"""A job's controller writes its status often, which conflicts with our write."""


def suspend(cluster: LiveCluster, writer: Writer, workload: Workload, suspension: Suspension) -> bool:
    """Returns whether that took a write. One that is suspended already is left to whoever did that."""
    return _write_if(
        cluster, writer, workload, suspension, lambda now: not value_at(now, *workload_kind_of(now).suspend)
    )


def resume(cluster: LiveCluster, writer: Writer, workload: Workload, run: Run) -> None:
    if _write_if(cluster, writer, workload, None, lambda now: suspension_of(now) is not None):
        run.tell(f"resumed {typed_name(workload)} in {namespace_of(workload)}")


def _write_if(
    cluster: LiveCluster,
    writer: Writer,
    workload: Workload,
    suspension: Suspension | None,
    is_needed: Callable[[Workload], bool],
) -> bool:
    def read_and_write() -> bool:
        # A role may allow listing a kind, and not getting one object.
        by_name = f"metadata.name={name_of(workload)}"
        for present in cluster.list(kind_of(workload), namespace_of(workload), WHOLE, field_selector=by_name):
            if uid_of(present) == uid_of(workload) and is_needed(present):
                writer.set_suspension(present, suspension)
                return True
        return False

    return retry(read_and_write, attempts=_ATTEMPTS, when=has_status(409))
