"""`status` and `nodes`."""

from collections.abc import Collection

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, REQUESTS
from kubectl_pool.engine.pools.accounting import Accounting
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.model.policy import Policy
from kubectl_pool.operations.read import needs
from kubectl_pool.operations.read.reader import SnapshotReader


def read_capacity(cluster: Cluster, policy: Policy | None, pools: Collection[str]) -> tuple[Membership, Accounting]:
    reader = SnapshotReader(cluster, None, fallback=cluster.namespace)
    needs.want_membership(reader, policy)
    reader.want(kinds.POD, REQUESTS)
    reader.want(kinds.NODE, DECLARED)
    snapshot = reader.read()
    if not snapshot.nodes.complete:
        reader.read(needs=[kinds.POD])
    membership = needs.membership_of(policy, snapshot)
    for name in pools:
        membership.policy.pool_named(name)
    return membership, Accounting(membership, snapshot.lister.node_infos().list())
