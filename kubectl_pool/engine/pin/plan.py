"""Puts the steps of planning together: decide on each pin, check that its pods would run, and add warnings."""

from collections.abc import Sequence

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.engine.pin.planner import PinPlanner
from kubectl_pool.engine.pin.pod_only import pin_pods
from kubectl_pool.engine.pin.policies import want_for_pin_policies
from kubectl_pool.engine.pin.room_checks import RoomChecks
from kubectl_pool.engine.pin.subjects import Subject
from kubectl_pool.engine.pin.target_checks import TargetChecks
from kubectl_pool.engine.pin.warnings import with_warnings
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.pin_plan import Change
from kubectl_pool.model.pin_request import PinPods, PinRequest, PinToTarget, Unpin
from kubectl_pool.model.snapshot import Snapshot


def want_for_request(needs: Needs, request: PinRequest) -> None:
    """Asks for what deciding on the pins reads. Checking room needs `want_for_fit` too."""
    if not request.is_unpin:
        needs.want(kinds.NODE, DECLARED)
    if not isinstance(request.action, Unpin):
        want_for_pin_policies(needs, request.policy)


def planner_for(request: PinRequest, snapshot: Snapshot) -> PinPlanner:
    """Raises NotFoundError if the request names a pool that does not exist. Guessed pools are known only by now."""
    membership = Membership(request.policy, snapshot)
    if isinstance(request.action, PinToTarget | PinPods) and request.action.pin.pool:
        membership.policy.pool_named(request.action.pin.pool)
    return PinPlanner(membership)


def plan_on_cluster(request: PinRequest, planner: PinPlanner, subjects: Sequence[Subject]) -> list[Change]:
    """Returns the changes for workloads, or pods, that are on the cluster."""
    if isinstance(request.action, PinPods):
        return pin_pods(subjects, request.action.pin, TargetChecks(planner, force=request.force))
    changes = planner.changes(request.action, subjects)
    if not request.is_unpin:
        changes = RoomChecks(TargetChecks(planner, force=request.force)).checked(changes)
    return [with_warnings(change, planner) for change in changes]
