"""Reads the cluster for `reclaim`, and makes the plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import UsageError
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Node
from kubectl_pool.core.pods import node_of
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reclaim.planner import Limits, Planner
from kubectl_pool.model.hold import Hold, hold_on, other_taints
from kubectl_pool.model.policy import ObjectName, Policy
from kubectl_pool.model.reclaim_plan import ReclaimPlan
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read import needs
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.scope import get_named


@dataclass(frozen=True)
class ReclaimRequest:
    policy: Policy
    pool: str
    limits: Limits

    def planner(self, snapshot: Snapshot, our_run: str | None = None) -> Planner:
        """To which our own holds and expired ones are not there."""
        now = snapshot.now
        snapshot = _without_holds(snapshot, lambda hold: hold.run == our_run or hold.expires <= now)
        return Planner(Membership(self.policy, snapshot), self.policy.pool_named(self.pool), self.limits)

    def read(self, cluster: Cluster) -> Snapshot:
        reader = SnapshotReader(cluster, None)
        needs.want_membership(reader, self.policy)
        needs.want_order(reader, self.policy.order_of(self.policy.pool_named(self.pool).name))
        needs.want_room(reader)
        reader.want(kinds.DISRUPTION_BUDGET, DECLARED)
        reader.want(kinds.PRIORITY_CLASS, DECLARED)
        reader.want_owners(None, DECLARED)
        membership = Membership(self.policy, reader.read(needs=[kinds.POD, kinds.NODE]))
        pods = membership.snapshot.pods.items
        concerned = [pod for pod in pods if not (node := node_of(pod)) or membership.pool_of_node(node) == self.pool]
        return needs.read_for_placing(reader, concerned)


def plan_reclaim(cluster: Cluster, request: ReclaimRequest, only: ObjectName | None) -> ReclaimPlan:
    if only and cluster.resolve(only.type).kind != kinds.POD:
        raise UsageError("--for takes a pod, as in pod/NAME")
    named = [get_named(cluster, cluster.namespace, only)] if only else []
    snapshot = request.read(cluster)
    planner = request.planner(snapshot)
    steps = planner.plan(named or planner.waiting)
    expired = [
        name_of(node) for node in snapshot.nodes.items if (hold := hold_on(node)) and hold.expires <= snapshot.now
    ]
    return ReclaimPlan(steps, expired, snapshot.unreadable, planner.membership.warnings.messages())


def _without_holds(snapshot: Snapshot, is_void: Callable[[Hold], bool]) -> Snapshot:
    def cleared(node: Node) -> Node:
        hold = hold_on(node)
        return {**node, "spec": node["spec"] | {"taints": other_taints(node)}} if hold and is_void(hold) else node

    nodes = replace(snapshot.nodes, items=[cleared(node) for node in snapshot.nodes.items])
    return replace(snapshot, listings={**snapshot.listings, kinds.NODE: nodes})
