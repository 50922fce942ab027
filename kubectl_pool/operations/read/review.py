"""Reads what `check` and `diff` both look at."""

from collections.abc import Sequence

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.engine.pin.policies import want_for_pin_policies
from kubectl_pool.engine.pin.subjects import Subject, all_subjects
from kubectl_pool.engine.pools.membership import Membership, want_for_membership
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.workloads import read_workloads, served_workload_kinds


def read_for_review(reader: SnapshotReader, policies: Sequence[Policy], *, for_pins: bool) -> Snapshot:
    """Reads what is needed to apply each of the policies to the pods and, with `for_pins`, to the workloads."""
    for policy in policies:
        want_for_membership(reader, policy)
    if for_pins:
        reader.want_owners(None, DECLARED)
        for policy in policies:
            want_for_pin_policies(reader, policy)
        for kind in served_workload_kinds(reader.cluster):
            reader.want(kind, DECLARED)
    reader.read(required=[kinds.POD])
    return read_workloads(reader, [])


def review_subjects(membership: Membership) -> list[Subject]:
    """Returns every workload that a pin could apply to."""
    return all_subjects(membership.snapshot, membership.ownership, lambda _: True)
