"""The cluster as it is while a plan is carried out: followed by watches, and asked directly where a step acts."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import WHOLE
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.metadata import controller_of, labels_of, name_of, namespace_of
from kubectl_pool.core.objects import Node, Pod
from kubectl_pool.core.pods.state import display_name, node_of
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.workloads.table import JOB, workload_kind_of
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.reclaim.pool_state import PoolState
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.hold import hold_on
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.pods import last_seen_pod
from kubectl_pool.operations.reclaim.plan import ReclaimRequest, without_void_holds
from kubectl_pool.operations.write.failures import StepFailedError

_JOB_UID = "batch.kubernetes.io/controller-uid"


@dataclass(frozen=True)
class PresentState:
    """Answers the questions of a run without listing all the pods again."""

    live: LiveCluster
    watched: WatchedCluster
    request: ReclaimRequest
    read: Callable[[], Snapshot]
    """Reads from `watched` just what the plan was made from, since any other question would start another watch."""

    def last_seen(self, pod: Pod) -> Pod | None:
        """Returns the pod as the watch has last shown it, which costs no request."""
        return last_seen_pod(self.watched, pod)

    def pool_state(self, nodes: Collection[str], run: str, victims: Sequence[Pod] | None) -> PoolState:
        """Returns a state to check steps against. Raises StepFailedError unless the run still holds the nodes.

        A watch may be a moment behind, so these nodes and their pods are read from the server. `victims` are the pods
        that are about to be evicted, or None once that has been done. Before evicting, the state must also have every
        hold that was taken before ours, since another run may serve the same pod, or evict from the same workload.
        """
        if lags := self.watched.staleness_warnings():
            raise ClusterError(lags[0])
        held = {name: self.live.get(kinds.NODE, "", name) for name in nodes}
        for name, node in held.items():
            if not (node and (hold := hold_on(node)) and hold.run == run):
                raise StepFailedError(Refusal(RefusalCode.HOLD_LOST, f"{name} is gone, or our hold on it was removed"))
        there = [
            pod
            for name in nodes
            for pod in self.live.list(kinds.POD, None, WHOLE, field_selector=f"spec.nodeName={name}")
        ]
        snapshot = _updated(self.read(), kinds.POD, there, lambda pod: node_of(pod) in held)
        if victims is not None and not _shows_holds(snapshot.nodes.items, held):
            snapshot = _updated(snapshot, kinds.NODE, self.live.list(kinds.NODE, None, WHOLE), lambda _: True)
        else:
            snapshot = _updated(snapshot, kinds.NODE, list(held.values()))
        snapshot = with_present_workloads(self.live, self.request.rules, snapshot, victims or ())
        view = ClusterView(self.request.rules, without_void_holds(snapshot, run))
        return PoolState(view, self.request.pool, self.request.limits)


def with_present_workloads(live: LiveCluster, rules: RuleSet, snapshot: Snapshot, victims: Iterable[Pod]) -> Snapshot:
    """Reads again the victims' workloads that count their lost pods, and before that the pods of their Jobs.

    Two lists keep no order between them, so a pod could be gone from one and not yet counted in the other.
    """
    ownership = Ownership(snapshot, rules.kinds)
    owners = {
        (kind_of(owner), namespace_of(pod), owner["name"]): pod
        for pod in victims
        for owner in ownership.owner_chain(pod).references
        if kind_of(owner) == JOB or workload_kind_of(owner).on_pod_loss
    }
    for (kind, namespace, _), victim in owners.items():
        if kind == JOB:  # one with a selector of its own has no such label, so its whole namespace is read
            uid = labels_of(victim).get(_JOB_UID)
            pods = live.list(kinds.POD, namespace, WHOLE, Selector.from_labels({_JOB_UID: uid} if uid else {}))
            snapshot = _updated(snapshot, kinds.POD, pods, partial(_has_controller_of, victim))
    for kind, namespace, name in owners:
        if snapshot.of(kind).covers(namespace):  # a role may allow listing a kind, and not getting one object
            found = live.list(kind, namespace, WHOLE, field_selector=f"metadata.name={name}")
            snapshot = _updated(snapshot, kind, found)
    return snapshot


def _updated(
    snapshot: Snapshot, kind: GroupKind, fresh: Sequence[Any], was_read: Callable[[Any], bool] = lambda _: False
) -> Snapshot:
    """Returns the snapshot with the fresh objects. One that `was_read` again and is not among them is gone."""
    by_name = {display_name(each): each for each in fresh}
    known = (each for each in snapshot.of(kind).items if display_name(each) in by_name or not was_read(each))
    items = list(({display_name(each): each for each in known} | by_name).values())
    return replace(snapshot, listings={**snapshot.listings, kind: replace(snapshot.of(kind), items=items)})


def _has_controller_of(pod: Pod, other: Pod) -> bool:
    ours, theirs = controller_of(pod), controller_of(other)
    return bool(ours and theirs and ours["uid"] == theirs["uid"])


def _shows_holds(watched: Sequence[Node], held: Mapping[str, Node]) -> bool:
    """Whether the watched nodes show our holds yet. Without the right to watch, they seldom do.

    A watch delivers changes in order, so if it shows our holds it shows every earlier one.
    """
    return all(hold_on(node) == hold_on(held[name_of(node)]) for node in watched if name_of(node) in held)
