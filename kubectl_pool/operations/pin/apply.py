"""Carries out a plan to pin or unpin. Each workload ends up wholly changed or untouched."""

from collections.abc import Callable
from dataclasses import replace

from kubectl_pool.cluster.errors import AnswerLostError, ApiError, ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, labels_of, name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.model.pin_plan import Change, Outcome, Plan, Rollout
from kubectl_pool.operations.stop import Stop

ATTEMPTS = 5
_REVISION = "deployment.kubernetes.io/revision"


class Applier:
    def __init__(self, cluster: LiveCluster, plan_again: Callable[[Workload], Change]) -> None:
        self._cluster = cluster
        self._plan_again = plan_again

    def rehearse(self, plan: Plan) -> Plan:
        """Has the server check every patch, admission included, and store none."""
        writer = Writer(self._cluster, dry_run=True)
        return replace(plan, changes=[self._attempt(change, writer) for change in plan.changes])

    def apply(self, plan: Plan, stop: Stop, then: Callable[[Change], Change]) -> Plan:
        """`then` sees each change once it is made, and may follow its rollout. `stop` is heeded between changes."""
        writer, results = Writer(self._cluster), list[Change]()
        stalled: Change | None = None
        for change in plan.changes:
            if not (stop.requested or stalled):
                change = then(self._handed_back(self._attempt(change, writer), writer))
                stalled = change if change.rollout is Rollout.STALLED else None
            elif change.writes and stalled:
                change = _untouched(change, Outcome.SKIPPED, f"{stalled.title} stalled before it")
            elif change.writes:
                change = _untouched(change, Outcome.FAILED, "interrupted before it; run again to finish")
            results.append(change)
        return replace(plan, changes=results)

    def _attempt(self, change: Change, writer: Writer) -> Change:
        try:
            for _ in range(ATTEMPTS):
                if not change.writes or not (failure := _try(change, writer)):
                    return change
                # Looking first keeps a write from being repeated blindly.
                current = self._look_after(failure, change.subject)
                if _is_made(change, current):
                    return change
                # A stale patch may be called invalid before it is called a conflict, so go by the version.
                if _is_refusal(failure) and _version(current) == _version(change.subject):
                    raise failure
                change = self._renewed(change, current)
            raise PoolError(f"gave up after {ATTEMPTS} attempts: {failure}")
        except AnswerLostError as error:
            return replace(
                change, outcome=Outcome.FAILED, reason=f"may or may not have been changed: {error}; run again"
            )
        except PoolError as error:
            return _untouched(change, Outcome.FAILED, str(error))

    def _look_after(self, failure: ClusterError, workload: Workload) -> Workload:
        try:
            current: Workload | None = self._cluster.get(kind_of(workload), namespace_of(workload), name_of(workload))
        except PoolError:
            raise (failure if _is_refusal(failure) else AnswerLostError(str(failure))) from None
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

    def _handed_back(self, change: Change, writer: Writer) -> Change:
        if change.outcome is Outcome.UNPINNED:
            try:
                writer.return_fields_to_managers(change.subject)
            except PoolError as error:
                warning = f"its next server-side apply may need --force-conflicts: {error}"
                return replace(change, warnings=(*change.warnings, warning))
        return change


def _try(change: Change, writer: Writer) -> ClusterError | None:
    try:
        writer.apply(change)
    except (ApiError, AnswerLostError) as error:
        return error
    return None


def _is_refusal(failure: ClusterError) -> bool:
    """Whether the server has said that it did nothing."""
    return isinstance(failure, ApiError) and failure.status < 500


def _untouched(change: Change, outcome: Outcome, why: str) -> Change:
    return replace(change, outcome=outcome, reason=f"not changed: {why}", warnings=())


def _is_made(change: Change, current: Workload) -> bool:
    is_bound = change.bind_to in (None, value_at(current, "spec", "nodeName"))
    return is_bound and all(_includes(value_at(current, *edit.path), edit.value) for edit in change.edits)


def _includes(found: object, written: object) -> bool:
    """A controller may have added annotations of its own to those that we created."""
    return (
        found.items() >= written.items() if isinstance(found, dict) and isinstance(written, dict) else found == written
    )


def _version(workload: Workload) -> str:
    return workload["metadata"]["resourceVersion"]


def _essence(workload: Workload) -> object:
    annotations = annotations_of(workload)
    users = {key: value for key, value in annotations.items() if key != _REVISION}
    return workload["spec"], labels_of(workload), workload["metadata"].get("ownerReferences"), users, bool(annotations)


def _aim(change: Change) -> object:
    """What the user agreed to."""
    return uid_of(change.subject), change.bind_to, change.record and (change.record.target, change.record.mode)
