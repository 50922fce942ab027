"""The command `diff`."""

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reports.diff import differences, want_for_differences
from kubectl_pool.model.differences import Difference
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reports import Report
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.review import read_for_review


def diff(cluster: Cluster, old: Policy, new: Policy) -> Report[Difference]:
    reader = SnapshotReader(cluster, None, fallback=cluster.namespace)
    want_for_differences(reader, [old, new])
    has_pins = bool(old.pins or new.pins)
    snapshot = read_for_review(reader, [old, new], for_pins=has_pins)
    before, after = Membership(old, snapshot), Membership(new, snapshot)
    items = list(differences(before, after, with_pins=has_pins))
    shared = {message.text for message in after.warnings.messages()}
    for message in before.warnings.messages():
        if message.text not in shared:
            after.warnings.add(f"in the old rules: {message.text}", *message.advice)
    return after.report(items)
