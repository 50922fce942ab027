"""Finds the pods of a workload by controller UID, since two workloads may have the same labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from kubectl_pool.core.errors import NotFoundError, PoolError
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.metadata import controller_of, namespace_of, uid_of
from kubectl_pool.core.nodes.listers import PodLister
from kubectl_pool.core.objects import Object, Pod, Scale, Workload
from kubectl_pool.core.pods.state import is_active
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.workloads.kind import Lifetime, count_at
from kubectl_pool.core.workloads.table import workload_kind, workload_kind_of
from kubectl_pool.core.workloads.templates import usual_pod_spec


class NotAWorkloadError(PoolError):
    """The object exists, but nothing shows that it has pods or ever could."""


class WorkloadSource(Protocol):
    """What `pods_of_workload` reads workloads from. Any error that it raises is passed on."""

    def get(self, kind: GroupKind, namespace: str, name: str) -> Workload | None:
        """Returns the object, or None if it does not exist."""

    def list(self, kind: GroupKind, namespace: str) -> Iterable[Object]:
        """Returns the objects of a kind in a namespace. Only their metadata is read."""

    def scale(self, kind: GroupKind, namespace: str, name: str) -> Scale | None:
        """Returns the object's scale subresource, or None if its kind has none."""


@dataclass(frozen=True)
class WorkloadPods:
    """The pods that a workload has, and how many it wants."""

    pods: list[Pod]
    replicas: int | None
    """It is None if the workload states no number, as a CronJob does not."""


def pods_of_workload(
    source: WorkloadSource, pods: PodLister, kind: GroupKind, namespace: str, name: str, *, active_only: bool = False
) -> WorkloadPods:
    """Returns the pods of the named workload.

    Pods that outlive a scale to zero are included, since they still hold resources. So are terminating and finished
    ones, unless `active_only` is set.
    """
    workload = source.get(kind, namespace, name)
    if workload is None:
        raise NotFoundError(f'{kind}/{name} not found in namespace "{namespace}"')
    controllers = {uid_of(workload)}
    if child_kind := workload_kind(kind).child:
        children = source.list(child_kind, namespace)
        controllers = {uid_of(child) for child in children if _controller_uid(child) in controllers}
    found = pods.filtered_list(lambda pod: _controller_uid(pod) in controllers)

    if workload_kind(kind).replicas:
        replicas = desired_replicas(workload)
    elif workload_kind(kind).needs_scale and (scale := source.scale(kind, namespace, name)):
        replicas = scale.get("spec", {}).get("replicas", 0)
        selector = Selector.parse(scale.get("status", {}).get("selector", ""))
        if not found and selector.requirements:
            found = pods.filtered_list(lambda pod: namespace_of(pod) == namespace, selector)
    elif found or usual_pod_spec(workload) or workload_kind(kind).places:
        replicas = desired_replicas(workload) if usual_pod_spec(workload) else None
    else:
        raise NotAWorkloadError(
            f"can't tell the pods of {kind}/{name}: it controls none, and no scale subresource selects any"
        )
    return WorkloadPods([pod for pod in found if is_active(pod)] if active_only else found, replicas)


def desired_replicas(workload: Workload) -> int | None:
    """Returns how many replicas the workload wants now, or None if it states no number or that depends on the clock."""
    entry = workload_kind_of(workload)
    return None if entry.lifetime is Lifetime.SCHEDULED else (entry.replicas or count_at("spec", "replicas"))(workload)


def _controller_uid(obj: Object) -> str | None:
    controller = controller_of(obj)
    return controller["uid"] if controller else None
