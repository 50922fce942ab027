"""Reads workloads with their owners, for the commands that look at pod templates."""

from collections.abc import Sequence

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.workload_kinds import WORKLOAD_KINDS
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.reader import SnapshotReader


def served_workload_kinds(cluster: Cluster) -> list[GroupKind]:
    """Returns the kinds to list when the user names no workload. Any other kind is found through its pods."""
    return sorted(each.kind for each in WORKLOAD_KINDS if each.is_built_in or cluster.serves(each.kind))


def read_workloads(reader: SnapshotReader, named: Sequence[Workload]) -> Snapshot:
    """Reads what has been asked for, the owners of the named objects, and each workload whose template another uses."""
    for _, reference in Ownership(reader.read(also_owners_of=named)).referring_workloads:
        reader.want(reference.kind, DECLARED)
    return reader.read()
