"""Reads the cluster for `reclaim`, and makes the plan."""

from dataclasses import dataclass, replace

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import UsageError
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Node
from kubectl_pool.core.pods import node_of
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reclaim.candidates import pool_refusal
from kubectl_pool.engine.reclaim.node_choice import NodeChooser
from kubectl_pool.engine.reclaim.planner import plan_steps, want_for_reclaim
from kubectl_pool.model.hold import hold_on, other_taints
from kubectl_pool.model.policy import ObjectName, Policy, Pool
from kubectl_pool.model.reclaim_plan import Limits, ReclaimPlan
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.placement import read_for_placing
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.scope import get_named


@dataclass(frozen=True)
class ReclaimRequest:
    """What one run of `reclaim` is asked to do."""

    policy: Policy
    pool: Pool
    limits: Limits
    only: ObjectName | None = None
    """The one pod to serve, or None for all that wait for the pool."""


def plan_reclaim(cluster: Cluster, request: ReclaimRequest) -> ReclaimPlan:
    if request.only and cluster.resolve(request.only.type).kind != kinds.POD:
        raise UsageError("--for takes a pod, as in pod/NAME")
    named = [get_named(cluster, cluster.namespace, request.only)] if request.only else []
    snapshot = read_for_reclaim(cluster, request)
    membership = Membership(request.policy, without_void_holds(snapshot))
    chooser = NodeChooser(membership, request.pool, request.limits)
    steps = plan_steps(chooser, named or chooser.candidates.waiting)
    expired = [
        name_of(node) for node in snapshot.nodes.items if (hold := hold_on(node)) and hold.expires <= snapshot.now
    ]
    return ReclaimPlan(steps, expired, snapshot.unreadable, membership.warnings.messages(), pool_refusal(request.pool))


def read_for_reclaim(cluster: Cluster, request: ReclaimRequest) -> Snapshot:
    """Reads the whole cluster, and then what the waiting pods and those on the pool's nodes need to be placed."""
    reader = SnapshotReader(cluster, None)
    want_for_reclaim(reader, request.policy, request.pool)
    membership = Membership(request.policy, reader.read(required=[kinds.POD, kinds.NODE]))
    pods, pool = membership.snapshot.pods.items, request.pool.name
    concerned = [pod for pod in pods if not (node := node_of(pod)) or membership.pool_of_node(node) == pool]
    return read_for_placing(reader, concerned)


def without_void_holds(snapshot: Snapshot, our_run: str | None = None) -> Snapshot:
    """Returns the snapshot without the taints of expired holds and of our own run, neither of which keeps us out."""

    def cleared(node: Node) -> Node:
        if (hold := hold_on(node)) and (hold.run == our_run or hold.expires <= snapshot.now):
            return {**node, "spec": node["spec"] | {"taints": other_taints(node)}}
        return node

    nodes = replace(snapshot.nodes, items=[cleared(node) for node in snapshot.nodes.items])
    return replace(snapshot, listings={**snapshot.listings, kinds.NODE: nodes})
