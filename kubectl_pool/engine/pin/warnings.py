"""Warnings about what a pin or an unpin will do, or fail to do, that its user may not expect."""

from collections.abc import Iterator
from dataclasses import replace

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, controller_of, labels_of, name_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.pods import node_of
from kubectl_pool.engine.pin.planner import Pinning
from kubectl_pool.engine.workloads.restarts import partition_of, why_pods_stay
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord

_MANAGERS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "meta.helm.sh/release-name": "Helm",
}
_MANIFEST_ROUTE = "change the manifest instead, with -f"


def with_surprises(change: Change, pinning: Pinning) -> Change:
    if not change.writes or not change.spec or kind_of(change.subject) == kinds.POD:
        return change
    warnings = [*_pods_that_stay(change, pinning), *_other_writers(change)]
    if change.outcome is Outcome.PINNED and change.record:
        warnings += forbidden_loans(change.subject, change.record, pinning)
    return replace(change, warnings=(*change.warnings, *warnings))


def forbidden_loans(subject: Workload, record: PinRecord, pinning: Pinning) -> Iterator[str]:
    membership = pinning.membership
    home = membership.home(pinning.unpinned_pod(subject))
    if not isinstance(home, str) or kind_of(subject) == kinds.DAEMON_SET:
        return
    hosts = [membership.pool_of_node(node) for node in record.nodes if node in membership.pools_by_node]
    for host in dict.fromkeys([record.pool] if record.pool else hosts):
        if host != home and (host is None or isinstance(host, str)) and not membership.may_borrow(home, host):
            where = f'pool "{host}"' if host else "nodes in no pool"
            yield f'it would be Trespassing: the lending rules keep pods of pool "{home}" off {where}'


def _pods_that_stay(change: Change, pinning: Pinning) -> Iterator[str]:
    workload = change.driver or change.subject
    pods = pinning.restarts.pods_of(change.subject)
    if why := why_pods_stay(workload):
        if pods or workload["kind"] not in ("Job", "CronJob"):
            yield f"{why}, so the pods that it has stay where they are"
    elif workload["kind"] == "StatefulSet":
        if partition := partition_of(workload):
            yield f"its partition keeps its first {partition} pods where they are"
        if value_at(workload, "spec", "podManagementPolicy") != "Parallel":
            for pod in pods:
                if not node_of(pod):
                    yield f"it does not replace a pod that is Pending; delete pod/{name_of(pod)} afterwards"


def _other_writers(change: Change) -> Iterator[str]:
    workload = change.subject
    if owner := controller_of(workload):
        yield f"{kind_of(owner)}/{owner['name']} owns it, and its operator may undo this; set the affinity there"
    marks = {**labels_of(workload), **annotations_of(workload)}
    managers = [manager for key, manager in _MANAGERS.items() if key in marks]
    managers += ["Helm"] if marks.get("app.kubernetes.io/managed-by") == "Helm" else []
    if managers:
        yield f"{managers[0]} manages it, and may undo this; {_MANIFEST_ROUTE}"
    elif change.outcome is Outcome.PINNED and change.record and change.record.own_terms:
        yield f"it has required node affinity of its own, so applying its manifest erases the pin; {_MANIFEST_ROUTE}"
