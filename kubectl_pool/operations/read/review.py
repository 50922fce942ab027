"""Reads what `check` and `diff` both look at."""

from collections.abc import Sequence

from kubectl_pool.core import kinds
from kubectl_pool.engine.pin.context import want_for_pin_policies
from kubectl_pool.engine.pools.cluster_view import want_for_view
from kubectl_pool.engine.teams.shares import want_for_shares
from kubectl_pool.engine.workloads.workload_pods import want_for_pods_by_workload
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.shares import read_for_shares
from kubectl_pool.operations.read.workloads import read_workloads, want_all_workloads


def read_for_review(reader: SnapshotReader, rule_sets: Sequence[RuleSet], *, for_pins: bool) -> Snapshot:
    """Reads what is needed to apply each of the rule_sets to the pods and, with `for_pins`, to the workloads."""
    for rules in rule_sets:
        want_for_view(reader, rules)
        want_for_shares(reader, rules)
    if for_pins:
        want_for_pods_by_workload(reader)
        for rules in rule_sets:
            want_for_pin_policies(reader, rules)
            want_all_workloads(reader, rules.kinds)
    for rules in rule_sets:
        read_for_shares(reader, rules)
    reader.read(required=[kinds.POD])
    return read_workloads(reader, [])
