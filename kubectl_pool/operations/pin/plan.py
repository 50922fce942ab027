"""Plans for `pin` and `unpin` on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kubectl_pool.cluster.errors import UnreadableError
from kubectl_pool.cluster.field_selectors import field_predicate
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import UsageError
from kubectl_pool.core.fields import DECLARED, STANDING
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import labels_of, name_of, namespace_of
from kubectl_pool.core.objects import Object, Workload
from kubectl_pool.engine.pin.planner import Pinning
from kubectl_pool.engine.pin.pod_only import pin_pods
from kubectl_pool.engine.pin.room_checks import RoomChecks
from kubectl_pool.engine.pin.subjects import Subject, all_subjects, named_subjects
from kubectl_pool.engine.pin.target_checks import TargetChecks
from kubectl_pool.engine.pin.warnings import with_surprises
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.pin_plan import Change, Plan
from kubectl_pool.model.policy import ObjectName, Pin, Policy
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read import needs
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.scope import Scope, get_named


@dataclass(frozen=True)
class PinRequest:
    policy: Policy | None
    pin: Pin | None
    """None applies the PinPolicies. One with no target means where each workload runs now."""
    force: bool = False
    pod_only: bool = False

    def want(self, reader: SnapshotReader) -> None:
        reader.want(kinds.NODE, DECLARED)
        needs.want_templates_matched(reader, self.policy)

    def decide(self, pinning: Pinning, subjects: Sequence[Subject]) -> list[Change]:
        """Without asking whether the pods will fit."""
        if self.pin is None:
            return pinning.pin_by_policy(subjects)
        return pinning.pin_manually(subjects, self.pin) if self.pin.target else pinning.pin_here(subjects, self.pin)


@dataclass(frozen=True)
class UnpinRequest:
    policy: Policy | None
    """If given, only the pins that it no longer asks for are removed."""

    def want(self, reader: SnapshotReader) -> None:
        if self.policy:
            needs.want_templates_matched(reader, self.policy)

    def decide(self, pinning: Pinning, subjects: Sequence[Subject]) -> list[Change]:
        return pinning.unpin_orphans(subjects) if self.policy else pinning.unpin(subjects)


Request = PinRequest | UnpinRequest


def plan(cluster: Cluster, request: Request, scope: Scope) -> Plan:
    selected = selection(scope)
    named = [get_named(cluster, scope.namespace or "", name) for name in scope.names]
    reader = SnapshotReader(cluster, scope.namespace, fallback=scope.namespace)
    request.want(reader)
    if isinstance(request, PinRequest):
        needs.want_room(reader)
    snapshot = _read_subjects(reader, named)

    ownership = Ownership(snapshot)
    if isinstance(request, PinRequest) and request.pod_only:
        if any(kind_of(obj) != kinds.POD for obj in named):
            raise UsageError("--pod-only takes only pods, as in pod/NAME")
        subjects = [Subject(pod, named=True) for pod in named]
    else:
        subjects = named_subjects(named, ownership) if named else all_subjects(snapshot, ownership, selected)
    if isinstance(request, PinRequest):
        snapshot = needs.read_for_placing(reader, [each.workload for each in subjects if not each.obstacle])

    pinning = pinning_for(request, snapshot)
    changes = [with_surprises(change, pinning) for change in _changes(request, pinning, subjects)]
    return Plan(changes, snapshot.unreadable, pinning.membership.warnings.messages(), scope.namespace)


def pinning_for(request: Request, snapshot: Snapshot) -> Pinning:
    """Raises PoolError if the request names a pool that does not exist. Guessed pools are known only now."""
    membership = needs.membership_of(request.policy, snapshot)
    if isinstance(request, PinRequest) and request.pin and request.pin.pool:
        membership.policy.pool_named(request.pin.pool)
    return Pinning(membership)


def plan_again(cluster: Cluster, request: Request, workload: Workload) -> Change:
    """For one workload that has changed since the plan was made."""
    kind = kind_of(workload)
    name = ObjectName(f"{kind.kind}.{kind.group}", name_of(workload))
    return plan(cluster, request, Scope(namespace_of(workload), (name,))).changes[0]


def _read_subjects(reader: SnapshotReader, named: Sequence[Workload]) -> Snapshot:
    wanted = {kind_of(obj) for obj in named} - {kinds.POD} if named else needs.workload_kinds(reader.cluster)
    reader.want(kinds.POD, STANDING)
    reader.want_owners(None, DECLARED)
    for kind in sorted(wanted):
        reader.want(kind, DECLARED)
    snapshot = needs.read_workloads(reader, named)
    if (
        not named
        and all(snapshot.of(kind).unreadable for kind in wanted)
        and (unreadable := snapshot.of(kinds.DEPLOYMENT).unreadable)
    ):
        raise UnreadableError(unreadable)
    return snapshot


def _changes(request: Request, pinning: Pinning, subjects: Sequence[Subject]) -> list[Change]:
    if isinstance(request, UnpinRequest):
        return request.decide(pinning, subjects)
    checks = TargetChecks(pinning, force=request.force)
    if request.pin and request.pod_only:
        return pin_pods(subjects, request.pin, checks)
    return RoomChecks(checks).checked(request.decide(pinning, subjects))


def selection(scope: Scope) -> Callable[[Object], bool]:
    """Done here and not by the server, which would also hide the owners of what is selected."""
    has_fields = field_predicate(scope.field_selector)
    return lambda obj: (
        scope.namespace in (None, namespace_of(obj)) and scope.labels.matches(labels_of(obj)) and has_fields(obj)
    )
