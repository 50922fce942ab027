"""The command `list`."""

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.ordering import BY_NAME
from kubectl_pool.engine.reports.pods import pod_item, wide_fields
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reports import PodItem, Report
from kubectl_pool.operations.read.pods import PodQuery, select_pods


def list_pods(cluster: Cluster, policy: Policy | None, query: PodQuery) -> Report[PodItem]:
    membership, members = select_pods(cluster, policy, query, ())
    members.sort(key=lambda member: BY_NAME.sort_key(member.pod))
    items = [pod_item(member, **(wide_fields(membership, member.pod) if query.wide else {})) for member in members]
    return membership.report(items, query.scope.namespace)
