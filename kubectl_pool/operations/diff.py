"""The command `diff`."""

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.reports.diff import differences, want_for_differences
from kubectl_pool.engine.reports.diff_queues import queue_differences
from kubectl_pool.engine.reports.diff_rules import repaired_rules
from kubectl_pool.model.differences import Difference
from kubectl_pool.model.reports import Report
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.operations.read.queues import read_for_standing
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.rounds import read_for_review
from kubectl_pool.rulefile.loading import OldRules


def diff(cluster: Cluster, old_rules: OldRules, new: RuleSet, state_namespace: str | None) -> Report[Difference]:
    old, problems, unusable = old_rules
    reader = SnapshotReader(cluster, None, fallback=cluster.namespace)
    want_for_differences(reader, [old, new])
    has_pins = bool(old.pins or new.pins)
    snapshot = read_for_review(reader, [old, new], for_pins=has_pins)
    if has_queues := bool(old.queues or new.queues):
        snapshot = read_for_standing(reader, state_namespace, old, new)
    before, after = ClusterView(old, snapshot), ClusterView(new, snapshot)
    invalid = dict.fromkeys(
        (each.kind, each.name) if each.kind and each.name else ("File", each.location.file) for each in problems
    )
    items = [*repaired_rules(new, invalid, unusable), *differences(before, after, with_pins=has_pins)]
    items += queue_differences(before, after) if has_queues else ()
    for problem in problems:
        is_compared = problem.name and (problem.kind, problem.name) not in unusable
        lead = "the old rules are invalid" + ("" if is_compared else ", so we can't tell what the change does here")
        after.warnings.add(f"{lead}: {problem}")
    shared = {message.text for message in after.warnings.messages()}
    for message in before.warnings.messages():
        if message.text not in shared:
            after.warnings.add(f"in the old rules: {message.text}", *message.advice)
    return after.report(items)
