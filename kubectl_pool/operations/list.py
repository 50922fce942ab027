"""The command `list`."""

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.engine.reports.pods import listed_items
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reports import PodItem, Report
from kubectl_pool.operations.read.pods import PodQuery, select_pods


def list_pods(cluster: Cluster, policy: Policy | None, query: PodQuery) -> Report[PodItem]:
    membership, shares, members = select_pods(cluster, policy, query, ())
    return membership.report(listed_items(membership, shares, members, query.details), query.scope.namespace)
