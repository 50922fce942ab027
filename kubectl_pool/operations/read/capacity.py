"""Reads what `status` and `nodes` both report on."""

from collections.abc import Collection

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.engine.pools.accounting import Accounting, want_for_accounting
from kubectl_pool.engine.pools.membership import Membership, want_for_membership
from kubectl_pool.engine.teams.teams import want_for_teams
from kubectl_pool.model.policy import Policy
from kubectl_pool.operations.read.reader import SnapshotReader


def read_capacity(
    cluster: Cluster, policy: Policy | None, pools: Collection[str], *, with_teams: bool = False
) -> tuple[Membership, Accounting]:
    """Reads the nodes and pods of the whole cluster, and checks that the pools which the user named exist."""
    reader = SnapshotReader(cluster, None, fallback=cluster.namespace)
    want_for_membership(reader, policy)
    want_for_accounting(reader)
    if with_teams:
        want_for_teams(reader, policy)
    snapshot = reader.read()
    if not snapshot.nodes.complete:  # there is something to report if either kind can be read
        reader.read(required=[kinds.POD])
    membership = Membership(policy, snapshot)
    for name in pools:
        membership.policy.pool_named(name)
    return membership, Accounting(membership)
