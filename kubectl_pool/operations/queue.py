"""The command `queue`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.errors import UsageError
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.standing import entries_of
from kubectl_pool.model.queue_plan import QueueItem
from kubectl_pool.model.reports import Report
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.operations.read.queues import read_for_standing
from kubectl_pool.operations.read.reader import SnapshotReader


@dataclass(frozen=True)
class QueueQuery:
    """Which jobs to show. What is empty or None leaves none out."""

    pools: Collection[str]
    namespace: str | None
    teams: Collection[str]
    state_namespace: str | None


def queue(cluster: Cluster, rules: RuleSet | None, query: QueueQuery) -> Report[QueueItem]:
    """With no rules, or no right to read the whole cluster, it reports what the pods' own conditions say."""
    if rules:
        check_have_queues(rules, query.pools)
        for name in query.teams:
            rules.team_named(name)
    reader = SnapshotReader(cluster, None if rules else query.namespace, fallback=cluster.namespace)
    snapshot = read_for_standing(reader, query.state_namespace, *filter(None, [rules]))
    view = ClusterView(rules, snapshot)
    items = (entry.item for entry in entries_of(view, query.pools))
    items = (item for item in items if query.namespace in (None, item.namespace))
    return view.report([item for item in items if not query.teams or item.team in query.teams], query.namespace)


def check_have_queues(rules: RuleSet, pools: Iterable[str]) -> None:
    for pool in map(rules.pool_named, pools):
        if not pool.queue:
            raise UsageError(f'pool "{pool.name}" has no queue ({pool.location}); give it spec.queue')
