"""Reads what the queues are planned from: the cluster, and what a process that stays running has stored."""

from dataclasses import replace

from kubectl_pool.cluster.errors import UnreadableError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.state import StateError, StateStore
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.pods.state import node_of
from kubectl_pool.engine.queue.planner import want_for_queues
from kubectl_pool.engine.queue.standing import want_for_entries_from_conditions
from kubectl_pool.engine.workloads.gangs import want_pod_groups
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.placement import read_for_placing
from kubectl_pool.operations.read.reader import SnapshotReader


def read_for_queues(reader: SnapshotReader, *rule_sets: RuleSet) -> Snapshot:
    """Reads all that has been asked for, and what planning the queues of these rules takes."""
    for rules in rule_sets:
        want_for_queues(reader, rules)
    pods = reader.read(required=[kinds.POD]).pods.items
    want_pod_groups(reader, pods)
    return read_for_placing(reader, [pod for pod in pods if not node_of(pod)])


def read_for_standing(reader: SnapshotReader, state_namespace: str | None, *rule_sets: RuleSet) -> Snapshot:
    """Reads what tells where the gated jobs stand. With no rules, that is only their pods' conditions."""
    if rule_sets:
        return with_stored_queues(read_for_queues(reader, *rule_sets), reader.cluster, state_namespace)
    want_for_entries_from_conditions(reader)
    return reader.read(required=[kinds.POD])


def with_stored_queues(snapshot: Snapshot, cluster: Cluster, namespace: str | None) -> Snapshot:
    """Adds the recent use and the reservations, if they can be read. A saved cluster has none."""
    live = cluster.live if isinstance(cluster, WatchedCluster) else cluster
    if not isinstance(live, LiveCluster):
        return snapshot
    try:
        return replace(snapshot, queues=StateStore(live, namespace).read().queues)
    except (UnreadableError, StateError) as error:
        return replace(snapshot, why_queues_are_unread=str(error))
