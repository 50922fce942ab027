"""Which workloads go back to the queue whole, by being suspended and resumed, and when one is to be resumed."""

from datetime import timedelta

from kubectl_pool.core.fields import DECLARED, value_at
from kubectl_pool.core.metadata import labels_of, uid_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods.state import is_finished, node_of
from kubectl_pool.core.times import parse_time
from kubectl_pool.core.workloads.kind import Lifetime
from kubectl_pool.core.workloads.table import KUEUE_QUEUE, SUSPENDABLE_KINDS, workload_kind_of
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.queue import suspension_of

_OWN_CONTROLLERS = (None, "kubernetes.io/job-controller")
_LONGEST_OVERRUN = timedelta(minutes=5)


def want_for_resuming(needs: Needs) -> None:
    """A suspended workload has no pods through which it would be found."""
    for kind in SUSPENDABLE_KINDS:
        needs.want_optional(kind, DECLARED)


def suspendable_workload(view: ClusterView, pod: Pod) -> Workload | None:
    """Returns the workload by which a pod can go back to its pool's queue, unless another controller suspends it."""
    chain, pool = view.ownership.owner_chain(pod), view.pool_of_node(node_of(pod) or "")
    if pool not in view.rules.queues or len(chain.owners) < len(chain.references):
        return None
    owners = [each for each in chain.owners if workload_kind_of(each).lifetime is not Lifetime.SCHEDULED]
    if not owners or not workload_kind_of(highest := owners[-1]).can_be_suspended(highest):
        return None
    manager = value_at(highest, *workload_kind_of(highest).suspend[:-1], "managedBy")
    is_own = manager in _OWN_CONTROLLERS or str(manager).startswith(highest["apiVersion"].partition("/")[0])
    return highest if is_own and not any(KUEUE_QUEUE in labels_of(each) for each in (pod, *chain.owners)) else None


def workloads_to_resume(view: ClusterView) -> list[Workload]:
    """Returns the workloads that we have suspended and whose pods have gone, or are so late that they may never go.

    One that someone else has resumed is among them, since our annotation is still to be removed.
    """
    snapshot = view.snapshot
    found = (each for kind in SUSPENDABLE_KINDS for each in snapshot.of(kind).items)
    suspended = {uid_of(each): (each, suspension) for each in found if (suspension := suspension_of(each))}
    for pod in (each for each in snapshot.pods.items if not is_finished(each)) if suspended else ():
        for owner in view.ownership.workloads_above(pod):
            if owner["uid"] in suspended:
                workload, suspension = suspended[owner["uid"]]
                due = parse_time(pod["metadata"].get("deletionTimestamp")) or suspension.time
                if value_at(workload, *workload_kind_of(workload).suspend) and snapshot.now < due + _LONGEST_OVERRUN:
                    del suspended[owner["uid"]]
    return [workload for workload, _ in suspended.values()]
