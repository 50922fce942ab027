"""`validate`, `check` and `diff`."""

from collections.abc import Sequence

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.engine.pin.subjects import Subject, all_subjects
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read import needs
from kubectl_pool.operations.read.reader import SnapshotReader


def read_for_review(reader: SnapshotReader, policies: Sequence[Policy], *, for_pins: bool) -> Snapshot:
    reader.want(kinds.NODE, DECLARED)
    for policy in policies:
        needs.want_membership(reader, policy)
    reader.want_owners(None, DECLARED)
    if for_pins:
        for policy in policies:
            needs.want_templates_matched(reader, policy)
        for kind in sorted(needs.workload_kinds(reader.cluster)):
            reader.want(kind, DECLARED)
    reader.read(needs=[kinds.POD])
    return needs.read_workloads(reader, [])


def review_subjects(membership: Membership) -> list[Subject]:
    return all_subjects(membership.snapshot, membership.ownership, lambda _: True)
