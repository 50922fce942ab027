"""Reads workloads with their owners, for the commands that look at pod templates."""

from collections.abc import Sequence

from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.workloads.table import BUILT_IN_WORKLOADS, KNOWN_WORKLOADS
from kubectl_pool.core.workloads.template_search import WorkloadKinds
from kubectl_pool.engine.workloads.ownership import referring_workloads
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.reader import SnapshotReader


def want_all_workloads(reader: SnapshotReader, workload_kinds: WorkloadKinds) -> list[GroupKind]:
    """Asks for, and returns, the known kinds that the cluster has. Any other kind is found through its pods."""
    known = sorted({*KNOWN_WORKLOADS, *workload_kinds.declared})
    served = [kind for kind in known if kind in BUILT_IN_WORKLOADS or reader.cluster.serves(kind)]
    for kind in served:
        reader.want(kind, DECLARED)
    return served


def read_workloads(reader: SnapshotReader, named: Sequence[Workload]) -> Snapshot:
    """Reads what has been asked for, the owners of the named objects, and each workload whose template another uses."""
    for _, reference in referring_workloads(reader.read(also_owners_of=named)):
        reader.want(reference.kind, DECLARED)
    return reader.read()
