"""Carries out a plan to pin or unpin."""

from collections.abc import Callable
from dataclasses import replace

from kubectl_pool.cluster.errors import AnswerLostError, ApiError
from kubectl_pool.cluster.live import LiveCluster
from kubectl_pool.cluster.writer import Writer
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.objects import Workload, annotations_of, labels_of, name_of, namespace_of, uid_of, value_at
from kubectl_pool.model.pin_record import ANNOTATION
from kubectl_pool.model.plan import Change, Outcome, Plan

ATTEMPTS = 5


class Applier:
    def __init__(self, cluster: LiveCluster, plan_again: Callable[[Workload], Change]) -> None:
        self._cluster = cluster
        self._plan_again = plan_again

    def rehearse(self, plan: Plan) -> Plan:
        """Has the server check every patch, admission included, and store none."""
        writer = Writer(self._cluster, dry_run=True)
        return replace(plan, changes=[self._attempt(change, writer) for change in plan.changes])

    def apply(self, plan: Plan) -> Plan:
        writer = Writer(self._cluster)
        return replace(plan, changes=[self._attempt(change, writer) for change in plan.changes])

    def _attempt(self, change: Change, writer: Writer) -> Change:
        try:
            for _ in range(ATTEMPTS):
                if not change.writes:
                    return change
                try:
                    writer.apply(change)
                    return change
                except (ApiError, AnswerLostError) as error:
                    # Looking first keeps a write from being repeated blindly.
                    failure, current = error, self._current(change.subject)
                    if all(value_at(current, *edit.path) == edit.value for edit in change.edits):
                        return change
                    # A stale patch may be called invalid before it is called a conflict, so go by the version.
                    is_refusal = isinstance(error, ApiError) and error.status < 500
                    if is_refusal and _version(current) == _version(change.subject):
                        raise
                    change = self._renewed(change, current)
            raise PoolError(f"gave up after {ATTEMPTS} attempts: {failure}")
        except PoolError as error:
            return replace(change, outcome=Outcome.FAILED, reason=str(error))

    def _current(self, workload: Workload) -> Workload:
        current: Workload | None = self._cluster.get(kind_of(workload), namespace_of(workload), name_of(workload))
        if current is None or uid_of(current) != uid_of(workload):
            raise PoolError("it was deleted after the plan was made")
        return current

    def _renewed(self, change: Change, current: Workload) -> Change:
        """Mostly only the status has moved on, and the plan still stands."""
        if _essence(current) == _essence(change.subject):
            return replace(change, subject=current)
        renewed = self._plan_again(current)
        if renewed.writes and _aim(renewed) != _aim(change):
            raise PoolError("it changed after the plan was made, and now needs another change; run again")
        return renewed


def _version(workload: Workload) -> str:
    return workload["metadata"]["resourceVersion"]


def _essence(workload: Workload) -> object:
    annotations = annotations_of(workload)
    owners = workload["metadata"].get("ownerReferences")
    return workload["spec"], labels_of(workload), owners, annotations.get(ANNOTATION), bool(annotations)


def _aim(change: Change) -> object:
    """What the user agreed to."""
    return uid_of(change.subject), change.record and (change.record.target, change.record.mode)
