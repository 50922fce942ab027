"""The pods of a workload, found by controller UID: labels alone can't tell two workloads apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from kubectl_pool.core import kinds
from kubectl_pool.core.errors import NotFoundError, PoolError
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.listers import PodLister
from kubectl_pool.core.metadata import controller_of, namespace_of, uid_of
from kubectl_pool.core.objects import Object, Pod, Scale, Workload
from kubectl_pool.core.pods import is_active
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.templates import template_of

CHILD_KIND = {kinds.DEPLOYMENT: kinds.REPLICA_SET, kinds.CRON_JOB: kinds.JOB}
"""Workloads that control their pods through objects of another kind."""

_KNOWN = (*kinds.BUILT_IN_WORKLOADS, kinds.KRUISE_CLONE_SET, kinds.KRUISE_STATEFUL_SET)


class NotAWorkloadError(PoolError):
    """The object exists, but nothing shows that it has pods or ever could."""


class WorkloadSource(Protocol):
    """Where workloads come from. Its errors pass through the lookup."""

    def get(self, kind: GroupKind, namespace: str, name: str) -> Workload | None:
        """None if there is no such object."""

    def list(self, kind: GroupKind, namespace: str) -> Iterable[Object]:
        """Only the metadata is read."""

    def scale(self, kind: GroupKind, namespace: str, name: str) -> Scale | None:
        """None if the kind has no scale subresource."""


@dataclass(frozen=True)
class WorkloadPods:
    pods: list[Pod]
    replicas: int | None
    """How many pods it wants, or None where that is unknown."""


def pods_of_workload(
    source: WorkloadSource, pods: PodLister, kind: GroupKind, namespace: str, name: str, *, active_only: bool = False
) -> WorkloadPods:
    """Pods that outlive a scale to zero or the start of a deletion are included: they still hold resources."""
    workload = source.get(kind, namespace, name)
    if workload is None:
        raise NotFoundError(f'{kind}/{name} not found in namespace "{namespace}"')
    controllers = {uid_of(workload)}
    if kind in CHILD_KIND:
        children = source.list(CHILD_KIND[kind], namespace)
        controllers = {uid_of(child) for child in children if _controller_uid(child) in controllers}
    found = pods.filtered_list(lambda pod: _controller_uid(pod) in controllers)

    if kind in _KNOWN:
        replicas = desired_replicas(workload)
    elif scale := source.scale(kind, namespace, name):
        replicas = scale.get("spec", {}).get("replicas", 0)
        selector = Selector.parse(scale.get("status", {}).get("selector", ""))
        if not found and selector.requirements:
            found = pods.filtered_list(lambda pod: namespace_of(pod) == namespace, selector)
    elif found or template_of(workload):
        replicas = desired_replicas(workload) if template_of(workload) else None
    else:
        raise NotAWorkloadError(
            f"can't tell the pods of {kind}/{name}: it controls none, and no scale subresource selects any"
        )
    return WorkloadPods([pod for pod in found if is_active(pod)] if active_only else found, replicas)


def desired_replicas(workload: Workload) -> int | None:
    """How many pods the workload wants at once. A CronJob's number depends on the clock, so it is unknown."""
    kind = kind_of(workload)
    if kind == kinds.DAEMON_SET:
        return _count(workload, "status", "desiredNumberScheduled")
    if kind == kinds.JOB:
        parallelism = _count(workload, "spec", "parallelism", default=1) or 0
        return min(parallelism, _count(workload, "spec", "completions", default=parallelism) or 0)
    return _count(workload, "spec", "replicas", default=1 if kind in _KNOWN and kind != kinds.CRON_JOB else None)


def _count(workload: Workload, *path: str, default: int | None = None) -> int | None:
    value = value_at(workload, *path)
    return value if isinstance(value, int) else default


def _controller_uid(obj: Object) -> str | None:
    controller = controller_of(obj)
    return controller["uid"] if controller else None
