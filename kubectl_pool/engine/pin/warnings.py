"""Warnings about what a pin or an unpin will do, or fail to do, that its user may not expect."""

from collections.abc import Iterator

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, controller_of, labels_of, name_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.pods import node_of
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workload_kind import Lifetime
from kubectl_pool.core.workload_kinds import workload_kind_of
from kubectl_pool.engine.pin.planner import PinPlanner, is_per_node
from kubectl_pool.engine.workloads.update_strategy import has_ordinals, partition_of, why_pods_stay
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord

_TOOLS_BY_KEY = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "meta.helm.sh/release-name": "Helm",
}


def with_warnings(change: Change, planner: PinPlanner) -> Change:
    """Returns the change with warnings of pods that will stay, of tools that may undo it, and of forbidden loans."""
    if not change.writes or not change.spec or kind_of(change.subject) == kinds.POD:
        return change
    warnings = [*map(Message, _pods_that_stay(change, planner)), *_other_writers(change)]
    if change.outcome is Outcome.PINNED and change.record:
        warnings += forbidden_loans(change.subject, change.record, planner)
    return change.with_warnings(*warnings)


def forbidden_loans(subject: Workload, record: PinRecord, planner: PinPlanner) -> Iterator[Message]:
    """Yields a warning for each pool of the target on which the lending rules do not allow the subject's pods."""
    membership = planner.membership
    home = membership.home(planner.unpinned_pod(subject))
    if not isinstance(home, str) or is_per_node(subject):
        return
    hosts = [membership.pool_of_node(node) for node in record.nodes if node in membership.pools_by_node]
    for host in dict.fromkeys([record.pool] if record.pool else hosts):
        if host != home and host is not UNKNOWN and not membership.may_borrow(home, host):
            where = f'pool "{host}"' if host else "nodes in no pool"
            yield Message(f'it would be Trespassing: the lending rules keep pods of pool "{home}" off {where}')


def _pods_that_stay(change: Change, planner: PinPlanner) -> Iterator[str]:
    workload, pods = change.pod_maker, planner.pods.of(change.subject)
    if why := why_pods_stay(workload):
        if pods or workload_kind_of(workload).lifetime is Lifetime.CONTINUOUS:
            yield f"{why}, so the pods that it has stay where they are"
    elif has_ordinals(workload):
        if partition := partition_of(workload):
            yield f"its partition keeps its first {partition} pods where they are"
        if value_at(workload, "spec", "podManagementPolicy") != "Parallel":
            for pod in pods:
                if not node_of(pod):
                    yield f"it does not replace a pod that is Pending; delete pod/{name_of(pod)} afterwards"


def _other_writers(change: Change) -> Iterator[Message]:
    workload = change.subject
    if owner := controller_of(workload):
        name = f"{kind_of(owner)}/{owner['name']}"
        yield Message(f"{name} owns it, and its operator may undo this; set the affinity there")
    metadata = {**labels_of(workload), **annotations_of(workload)}
    tools = [tool for key, tool in _TOOLS_BY_KEY.items() if key in metadata]
    tools += ["Helm"] if metadata.get("app.kubernetes.io/managed-by") == "Helm" else []
    if tools:
        yield Message(f"{tools[0]} manages it, and may undo this", Hint.EDIT_MANIFEST)
    elif change.outcome is Outcome.PINNED and change.record and change.record.own_terms:
        text = "it has required node affinity of its own, so applying its manifest erases the pin"
        yield Message(text, Hint.EDIT_MANIFEST)
