"""Reads what `check` and `diff` both look at."""

from collections.abc import Sequence

from kubectl_pool.core import kinds
from kubectl_pool.engine.pin.context import want_for_pin_policies
from kubectl_pool.engine.pools.membership import want_for_membership
from kubectl_pool.engine.teams.shares import want_for_shares
from kubectl_pool.engine.workloads.workload_pods import want_for_pods_by_workload
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.shares import read_for_shares
from kubectl_pool.operations.read.workloads import read_workloads, want_all_workloads


def read_for_review(reader: SnapshotReader, policies: Sequence[Policy], *, for_pins: bool) -> Snapshot:
    """Reads what is needed to apply each of the policies to the pods and, with `for_pins`, to the workloads."""
    for policy in policies:
        want_for_membership(reader, policy)
        want_for_shares(reader, policy)
    if for_pins:
        want_for_pods_by_workload(reader)
        for policy in policies:
            want_for_pin_policies(reader, policy)
            want_all_workloads(reader, policy.kinds)
    for policy in policies:
        read_for_shares(reader, policy)
    reader.read(required=[kinds.POD])
    return read_workloads(reader, [])
