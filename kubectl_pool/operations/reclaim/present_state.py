"""The cluster as it is while a plan is carried out: followed by watches, and asked directly where a step acts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import WHOLE
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Node, Pod
from kubectl_pool.core.pods import node_of, pod_id
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reclaim.node_choice import NodeChooser
from kubectl_pool.model.hold import hold_on
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.reclaim.plan import ReclaimRequest, read_for_reclaim, without_void_holds
from kubectl_pool.operations.write.failures import StepFailedError


@dataclass(frozen=True)
class PresentState:
    """Answers the questions of a run without listing all the pods again."""

    live: LiveCluster
    watched: WatchedCluster
    request: ReclaimRequest

    def pod(self, pod: Pod) -> Pod | None:
        """Asks the server for the pod. Returns None if it is gone, even if another pod has taken its name."""
        return _if_same(pod, self.live.get(kinds.POD, namespace_of(pod), name_of(pod)))

    def last_seen(self, pod: Pod) -> Pod | None:
        """Returns the pod as the watch has last shown it, which costs no request."""
        return _if_same(pod, self.watched.last_seen(kinds.POD, namespace_of(pod), name_of(pod)))

    def chooser(self, nodes: Collection[str], run: str, *, before_evicting: bool) -> NodeChooser:
        """Returns a state to check steps against. Raises StepFailedError unless the run still holds the nodes.

        A watch may be a moment behind, so these nodes and their pods are read from the server. Before evicting, the
        state must also have every hold that was taken before ours, since another run may serve the same pod.
        """
        if lags := self.watched.staleness_warnings():
            raise ClusterError(lags[0])
        held = {name: self.live.get(kinds.NODE, "", name) for name in nodes}
        for name, node in held.items():
            if not (node and (hold := hold_on(node)) and hold.run == run):
                raise StepFailedError(Refusal(RefusalCode.HOLD_LOST, f"{name} is gone, or our hold on it was removed"))
        there = {
            pod_id(pod): pod
            for name in nodes
            for pod in self.live.list(kinds.POD, None, WHOLE, field_selector=f"spec.nodeName={name}")
        }
        snapshot = read_for_reclaim(self.watched, self.request)
        elsewhere = (pod for pod in snapshot.pods.items if node_of(pod) not in held and pod_id(pod) not in there)
        if before_evicting and not _shows_holds(snapshot.nodes.items, held):
            all_nodes = self.live.list(kinds.NODE, None, WHOLE)
        else:
            all_nodes = [held.get(name_of(node), node) for node in snapshot.nodes.items]
        listings = {
            **snapshot.listings,
            kinds.POD: replace(snapshot.pods, items=[*elsewhere, *there.values()]),
            kinds.NODE: replace(snapshot.nodes, items=all_nodes),
        }
        membership = Membership(self.request.policy, without_void_holds(replace(snapshot, listings=listings), run))
        return NodeChooser(membership, self.request.pool, self.request.limits)


def _shows_holds(watched: Sequence[Node], held: Mapping[str, Node]) -> bool:
    """Whether the watched nodes show our holds yet. Without the right to watch, they seldom do.

    A watch delivers changes in order, so if it shows our holds it shows every earlier one.
    """
    return all(hold_on(node) == hold_on(held[name_of(node)]) for node in watched if name_of(node) in held)


def _if_same(pod: Pod, found: Pod | None) -> Pod | None:
    return found if found and pod_id(found) == pod_id(pod) else None
