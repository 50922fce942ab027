"""Reads the cluster for `pin` or `unpin`, and makes the plan."""

from collections.abc import Sequence

from kubectl_pool.cluster.errors import UnreadableError
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import UsageError
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.engine.fit.fit import want_for_fit
from kubectl_pool.engine.pin.plan import plan_on_cluster, planner_for, want_for_request
from kubectl_pool.engine.pin.subjects import Subject, all_subjects, named_subjects
from kubectl_pool.engine.pools.membership import STANDING_FIELDS
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.pin_plan import Change, PinPlan
from kubectl_pool.model.pin_request import PinPods, PinRequest
from kubectl_pool.model.policy import ObjectName
from kubectl_pool.model.snapshot import Snapshot, Unreadable
from kubectl_pool.operations.read.placement import read_for_placing
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.scope import Scope, get_named
from kubectl_pool.operations.read.workloads import read_workloads, served_workload_kinds


def plan_pins(cluster: Cluster, request: PinRequest, scope: Scope) -> PinPlan:
    """Returns the plan for the objects in the scope."""
    is_selected = scope.predicate()
    named = [get_named(cluster, scope.namespace or "", name) for name in scope.names]
    reader = SnapshotReader(cluster, scope.namespace, fallback=scope.namespace)
    want_for_request(reader, request)
    if not request.is_unpin:
        want_for_fit(reader.in_namespace(None))
    snapshot = _read_subjects(reader, named)

    ownership = Ownership(snapshot)
    if isinstance(request.action, PinPods):
        if any(kind_of(obj) != kinds.POD for obj in named):
            raise UsageError("--pod-only takes only pods, as in pod/NAME")
        subjects = [Subject(pod, named=True) for pod in named]
    else:
        subjects = named_subjects(named, ownership) if named else all_subjects(snapshot, ownership, is_selected)
    if not request.is_unpin:
        snapshot = read_for_placing(reader, [each.workload for each in subjects if not each.obstacle])

    planner = planner_for(request, snapshot)
    changes = plan_on_cluster(request, planner, subjects)
    return PinPlan(changes, snapshot.unreadable, planner.membership.warnings.messages(), scope.namespace)


def plan_again(cluster: Cluster, request: PinRequest, workload: Workload) -> Change:
    """Returns a new change for one workload that has changed since the plan was made."""
    kind = kind_of(workload)
    name = ObjectName(f"{kind.kind}.{kind.group}", name_of(workload))
    return plan_pins(cluster, request, Scope(namespace_of(workload), (name,))).changes[0]


def _read_subjects(reader: SnapshotReader, named: Sequence[Workload]) -> Snapshot:
    """Reads the named objects' kinds or, with no names, every workload kind. It is an error if none can be read."""
    wanted = sorted({kind_of(obj) for obj in named} - {kinds.POD}) if named else served_workload_kinds(reader.cluster)
    reader.want(kinds.POD, STANDING_FIELDS)
    reader.want_owners(None, DECLARED)
    for kind in wanted:
        reader.want(kind, DECLARED)
    snapshot = read_workloads(reader, named)
    unreadable = [each for kind in wanted if (each := snapshot.of(kind).unreadable)]
    if not named and len(unreadable) == len(wanted):
        raise UnreadableError(Unreadable("any workloads", unreadable[0].reason))
    return snapshot
