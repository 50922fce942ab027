"""Makes the changes of a plan to pin or unpin. Each workload ends up either wholly changed or untouched."""

from dataclasses import dataclass, replace

from kubectl_pool.cluster.errors import AnswerLostError, ApiError, ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.retry import retry
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import NotFoundError, PoolError
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, labels_of, name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Json, PodSpec, Workload
from kubectl_pool.core.workloads.table import BUILT_IN_WORKLOADS, workload_kind_of
from kubectl_pool.core.workloads.template_paths import path_text
from kubectl_pool.engine.pin.edits import patch_for
from kubectl_pool.engine.pin_spec.spec import in_force
from kubectl_pool.model.messages import Message
from kubectl_pool.model.pin_plan import ObjectChange, Outcome, Patch
from kubectl_pool.model.pin_request import PinRequest
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.pin.plan import plan_again
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection, refusal_for

ATTEMPTS = 5


class _ChangedMeanwhileError(ClusterError):
    """A write did not land, and is worth trying again on the workload as it is now."""


class _StoredWithoutPinError(ClusterError):
    """A write landed, but the server left a pin out of what it stored."""


@dataclass(frozen=True)
class ChangeWriter:
    """Writes the changes of one object at a time. With `dry_run`, the server checks them and stores none."""

    cluster: LiveCluster
    request: PinRequest
    dry_run: bool = False

    def write(self, change: ObjectChange) -> ObjectChange:
        """Returns the changes as they were made, or as Failed. After a conflict they may have been planned again."""

        def attempt() -> None:
            nonlocal change
            if not change.writing:
                return
            patch = patch_for(change, self.request.workload_kinds)
            try:
                self._send(change, patch)
            except (ApiError, AnswerLostError) as failure:
                # The write may have landed though it seemed to fail, so look before writing again.
                current = _read_after(failure, self.cluster, change.subject)
                if not _is_made(patch, current):
                    # The server may call a stale patch invalid before it calls it a conflict, so go by the version.
                    if is_rejection(failure) and _version(current) == _version(change.subject):
                        raise
                    change = self._renewed(change, current)
                    raise _ChangedMeanwhileError(str(failure)) from None
            change = self._with_fields_returned(change, patch)

        try:
            retry(attempt, attempts=ATTEMPTS, when=lambda error: isinstance(error, _ChangedMeanwhileError))
        except _ChangedMeanwhileError as error:
            why = Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"gave up after {ATTEMPTS} attempts: {error}")
            return not_changed(change, Outcome.FAILED, why)
        except AnswerLostError as error:
            why = Refusal(RefusalCode.ANSWER_LOST, f"may or may not have been changed: {error}; run again")
            return change.with_writing(lambda each: replace(each, outcome=Outcome.FAILED, reason=why))
        except _StoredWithoutPinError as error:
            return change.not_made(Outcome.FAILED, Refusal(RefusalCode.PIN_DROPPED, str(error)))
        except PoolError as error:
            return not_changed(change, Outcome.FAILED, refusal_for(error))
        return change

    def _send(self, change: ObjectChange, patch: Patch) -> None:
        """The schema of a custom kind may leave out fields that a pin needs, so such a patch is first tried out."""
        is_tried_out = self.dry_run or kind_of(patch.subject) not in (kinds.POD, *BUILT_IN_WORKLOADS)
        if is_tried_out and (why := _why_dropped(change, Writer(self.cluster, dry_run=True).apply(patch))):
            raise StepFailedError(Refusal(RefusalCode.PIN_DROPPED, why))
        if not self.dry_run and (why := _why_dropped(change, Writer(self.cluster).apply(patch))):
            raise _StoredWithoutPinError(f"{why}; the rest was stored, and unpin takes that out")

    def _renewed(self, change: ObjectChange, current: Workload) -> ObjectChange:
        """Returns the changes for the workload as it is now. Mostly only its status has moved on, and they stand."""
        if _what_users_write(current) == _what_users_write(change.subject):
            return change.with_each(subject=current)
        renewed = plan_again(self.cluster, self.request, current)
        if renewed is None or not _what_was_approved(renewed) <= _what_was_approved(change):
            text = "it changed after the plan was made, and now needs another change; run again"
            raise StepFailedError(Refusal(RefusalCode.CHANGED_SINCE_PLAN, text))
        return renewed

    def _with_fields_returned(self, change: ObjectChange, patch: Patch) -> ObjectChange:
        """Once its last pin is gone, gives fields back to their managers. A failure to do so is only a warning."""
        if not (self.dry_run or patch.is_pinned_afterwards or kind_of(patch.subject) == kinds.POD):
            try:
                Writer(self.cluster).return_fields_to_managers(change.subject)
            except PoolError as error:
                warning = Message(f"its next server-side apply may need --force-conflicts: {error}")
                return change.with_writing(lambda each: each.with_warnings(warning))
        return change


def not_changed(change: ObjectChange, outcome: Outcome, why: Refusal) -> ObjectChange:
    """Returns the changes as ones that are known not to have been made."""
    return change.not_made(outcome, why.prefixed("not changed: "))


def _why_dropped(change: ObjectChange, answer: Json | None) -> str | None:
    """Returns why the server's answer to a patch shows that a pin was not kept, or None if all were."""
    for each in change.writing if kind_of(change.subject) != kinds.POD else ():  # a pod's pin may be a binding
        stored = value_at(answer, *each.spec_path) or PodSpec()
        if each.outcome is Outcome.PINNED and each.spec and each.record and not in_force(stored, each.record):
            return (
                f"the server drops the pin from {path_text(each.spec_path)}; "
                "the schema of its kind, or a webhook, does not keep the affinity or the tolerations there"
            )
    return None


def _read_after(failure: ClusterError, cluster: LiveCluster, workload: Workload) -> Workload:
    try:
        current: Workload | None = cluster.get(kind_of(workload), namespace_of(workload), name_of(workload))
    except PoolError:
        raise (failure if is_rejection(failure) else AnswerLostError(str(failure))) from None
    if current is None or uid_of(current) != uid_of(workload):
        raise NotFoundError("it was deleted after the plan was made")
    return current


def _is_made(patch: Patch, current: Workload) -> bool:
    is_bound = patch.bind_to in (None, value_at(current, "spec", "nodeName"))
    return is_bound and all(_includes(value_at(current, *edit.path), edit.value) for edit in patch.edits)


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
    body = {name: value for name, value in workload.items() if name not in ("metadata", "status")}
    return body, labels_of(workload), workload["metadata"].get("ownerReferences"), users, bool(annotations)


def _what_was_approved(change: ObjectChange) -> set[object]:
    return {
        (
            uid_of(each.subject),
            each.template and each.template.key,
            each.bind_to,
            each.record and (each.record.target, each.record.mode),
        )
        for each in change.writing
    }
