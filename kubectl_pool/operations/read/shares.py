"""Reads what is needed to tell the team and the share of pods."""

from kubectl_pool.core import kinds
from kubectl_pool.engine.teams.shares import want_for_shares
from kubectl_pool.engine.workloads.gangs import want_pod_groups
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.operations.read.reader import SnapshotReader


def read_for_shares(reader: SnapshotReader, rules: RuleSet | None) -> None:
    """Asks for all that `Shares` reads. If any team has a share, the pods are read now, to find their PodGroups.

    So that they are listed only once, call this after asking for all else that is needed of pods.
    """
    want_for_shares(reader, rules)
    if rules and rules.has_shares:
        want_pod_groups(reader, reader.read(required=[kinds.POD]).pods.items)
