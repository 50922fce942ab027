"""Decides what `unpin` does to each template."""

from dataclasses import dataclass

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.workloads.templates import Template
from kubectl_pool.engine.pin.context import BY_HAND, PinContext
from kubectl_pool.engine.pin.subjects import Subject
from kubectl_pool.engine.pin_spec.spec import without_pin
from kubectl_pool.model.messages import Message
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord, Records
from kubectl_pool.model.pin_request import Unpin, UnpinOrphans
from kubectl_pool.model.refusal import Refusal


@dataclass(frozen=True)
class UnpinDecisions:
    """Works out the `Change` that takes the pin out of each template."""

    context: PinContext

    def changes(self, action: Unpin | UnpinOrphans, subject: Subject, records: Records) -> list[Change]:
        """Returns a change for each of the subject's templates and pins, or one for a subject that has neither."""
        workload, keys = subject.workload, {template.key for template in subject.templates}
        has_unread_owner = self.context.view.ownership.owner_chain(workload).unread
        if not records and subject.named and subject.obstacle and has_unread_owner:
            return [subject.blocked(None)]
        if not subject.templates:
            if records and subject.obstacle:
                return [subject.blocked(None)]
            is_pod = kind_of(workload) == kinds.POD
            text = "it is a pod, whose own pin can't be undone" if is_pod else "it has no pod template, and so no pin"
            return [Change(workload, Outcome.UNCHANGED, Message(text))]
        changes = [self._unpin(action, subject, each, records.get(each.key)) for each in subject.templates]
        for key, record in records.items():
            if key not in keys and (isinstance(action, Unpin) or record.source == "policy"):
                reason = Message(f"its template {key} is gone")
                warning = Message(f"its template {key} is gone; if that was renamed, take the pin out of it by hand")
                words = ("remove the pin's record",)
                changes.append(Change(workload, Outcome.UNPINNED, reason, None, record, None, words, 0, (warning,)))
        return changes

    def _unpin(
        self, action: Unpin | UnpinOrphans, subject: Subject, template: Template, record: PinRecord | None
    ) -> Change:
        def unchanged(why: str) -> Change:
            return Change(subject.workload, Outcome.UNCHANGED, Message(why), template)

        reason = BY_HAND
        if isinstance(action, UnpinOrphans):
            if record is None or record.source == "manual":
                return unchanged("no policy pinned it")
            matches = self.context.policies.matching(self.context.unpinned_pod(template))
            if matches.sure:
                return unchanged(f'PinPolicy "{matches.sure[0].name}" still asks for a pin')
            if isinstance(refusal := matches.chosen(), Refusal):
                return Change(subject.workload, Outcome.REFUSED, refusal, template)
            reason = "no PinPolicy asks for it any more"
        if record is None:
            return unchanged("it is not pinned")
        spec = without_pin(template.spec, record)
        if spec != template.spec and subject.obstacle:
            return subject.blocked(template)
        return self.context.change(template, Outcome.UNPINNED, reason, spec, record)
