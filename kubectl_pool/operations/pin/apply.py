"""Makes one change of a plan to pin or unpin. The workload ends up either wholly changed or untouched."""

from collections.abc import Callable
from dataclasses import replace

from kubectl_pool.cluster.errors import AnswerLostError, ApiError, ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.retry import retry
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.errors import NotFoundError, PoolError
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, labels_of, name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.workload_kinds import workload_kind_of
from kubectl_pool.model.messages import Message
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection, refusal_for

ATTEMPTS = 5


class _ChangedMeanwhileError(ClusterError):
    """A write did not land, and is worth trying again on the workload as it is now."""


def apply_change(
    cluster: LiveCluster, writer: Writer, change: Change, plan_again: Callable[[Workload], Change]
) -> Change:
    """Returns the change as it was made, or as Failed. After a conflict it may be one that `plan_again` gave."""

    def write() -> None:
        nonlocal change
        try:
            if change.writes:
                writer.apply(change)
        except (ApiError, AnswerLostError) as failure:
            # The write may have landed though it seemed to fail, so look before writing again.
            current = _read_after(failure, cluster, change.subject)
            if _is_made(change, current):
                return
            # The server may call a stale patch invalid before it calls it a conflict, so go by the version.
            if is_rejection(failure) and _version(current) == _version(change.subject):
                raise
            change = _renewed(change, current, plan_again)
            raise _ChangedMeanwhileError(str(failure)) from None

    try:
        retry(write, attempts=ATTEMPTS, when=lambda error: isinstance(error, _ChangedMeanwhileError))
    except _ChangedMeanwhileError as error:
        why = Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"gave up after {ATTEMPTS} attempts: {error}")
        return not_changed(change, Outcome.FAILED, why)
    except AnswerLostError as error:
        why = Refusal(RefusalCode.ANSWER_LOST, f"may or may not have been changed: {error}; run again")
        return replace(change, outcome=Outcome.FAILED, reason=why)
    except PoolError as error:
        return not_changed(change, Outcome.FAILED, refusal_for(error))
    return change


def not_changed(change: Change, outcome: Outcome, why: Refusal) -> Change:
    """Returns the change as one that is known not to have been made."""
    return change.not_made(outcome, why.prefixed("not changed: "))


def with_fields_returned(change: Change, writer: Writer) -> Change:
    """After an unpin, gives fields back to the managers that had them. A failure to do so is only a warning."""
    if change.outcome is Outcome.UNPINNED:
        try:
            writer.return_fields_to_managers(change.subject)
        except PoolError as error:
            return change.with_warnings(Message(f"its next server-side apply may need --force-conflicts: {error}"))
    return change


def _read_after(failure: ClusterError, cluster: LiveCluster, workload: Workload) -> Workload:
    try:
        current: Workload | None = cluster.get(kind_of(workload), namespace_of(workload), name_of(workload))
    except PoolError:
        raise (failure if is_rejection(failure) else AnswerLostError(str(failure))) from None
    if current is None or uid_of(current) != uid_of(workload):
        raise NotFoundError("it was deleted after the plan was made")
    return current


def _renewed(change: Change, current: Workload, plan_again: Callable[[Workload], Change]) -> Change:
    """Returns the change for the workload as it is now. Mostly only its status has moved on, and the plan stands."""
    if _what_users_write(current) == _what_users_write(change.subject):
        return replace(change, subject=current)
    renewed = plan_again(current)
    if renewed.writes and _what_was_approved(renewed) != _what_was_approved(change):
        text = "it changed after the plan was made, and now needs another change; run again"
        raise StepFailedError(Refusal(RefusalCode.CHANGED_SINCE_PLAN, text))
    return renewed


def _is_made(change: Change, current: Workload) -> bool:
    is_bound = change.bind_to in (None, value_at(current, "spec", "nodeName"))
    return is_bound and all(_includes(value_at(current, *edit.path), edit.value) for edit in change.edits)


def _includes(found: object, written: object) -> bool:
    """Whether a field has what we wrote. A controller may have added its own annotations to those that we created."""
    if isinstance(found, dict) and isinstance(written, dict):
        return found.items() >= written.items()
    return found == written


def _version(workload: Workload) -> str:
    return workload["metadata"]["resourceVersion"]


def _what_users_write(workload: Workload) -> object:
    annotations, ignored = annotations_of(workload), workload_kind_of(workload).controller_annotations
    users = {key: value for key, value in annotations.items() if key not in ignored}
    return workload["spec"], labels_of(workload), workload["metadata"].get("ownerReferences"), users, bool(annotations)


def _what_was_approved(change: Change) -> object:
    return uid_of(change.subject), change.bind_to, change.record and (change.record.target, change.record.mode)
