"""Decides what `pin` does to each template. Whether the pods will then run is checked afterwards."""

from dataclasses import dataclass

import msgspec

from kubectl_pool.core.objects import PodSpec
from kubectl_pool.core.pods.node_affinity import AffinityConflictError
from kubectl_pool.core.pods.state import node_of
from kubectl_pool.core.workloads.kind import PodRole
from kubectl_pool.core.workloads.templates import Template
from kubectl_pool.engine.pin.context import BY_HAND, PinContext
from kubectl_pool.engine.pin.selectors import without_clashes, without_removed
from kubectl_pool.engine.pin.subjects import Subject
from kubectl_pool.engine.pin_spec.spec import in_force, with_pin, without_pin
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord, Records, RemovedSelectors
from kubectl_pool.model.pin_request import PinByPolicy, PinHere, PinToTarget
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import Mode, Pin, PinPolicy

_PinAction = PinByPolicy | PinToTarget | PinHere
NO_POLICY = Refusal(RefusalCode.NO_POLICY, "no PinPolicy matches it", Hint.CHOOSE_TARGET)


@dataclass(frozen=True)
class PinDecisions:
    """Works out the `Change` that pins each template: its new spec, and the record of the pin."""

    context: PinContext

    def changes(self, action: _PinAction, subject: Subject, records: Records) -> list[Change]:
        """Returns a change for each of the subject's templates, or one for a subject that has none."""
        if not subject.templates:
            return [self._without_template(action, subject)]
        return [self._pin_template(action, subject, each, records.get(each.key)) for each in subject.templates]

    def _without_template(self, action: _PinAction, subject: Subject) -> Change:
        """Says why the subject can't be pinned, unless it is not named and no policy would reach it anyway."""
        assert subject.obstacle
        workload = subject.workload
        if isinstance(action, PinByPolicy) and not subject.named:
            pods = self.context.pods_of(workload)
            is_matched = any(self.context.policies.matching(pod).possible for pod in pods)
            if not (is_matched if pods else self.context.policies.may_reach(workload)):
                return Change(workload, Outcome.SKIPPED, NO_POLICY)
        return subject.blocked(None)

    def _pin_template(self, action: _PinAction, subject: Subject, template: Template, old: PinRecord | None) -> Change:
        policy: PinPolicy | Refusal | None = None
        if isinstance(action, PinByPolicy) and not (subject.named and subject.obstacle):
            policy = self.context.policies.matching(self.context.unpinned_pod(template)).chosen() or NO_POLICY
            if policy is NO_POLICY:
                return Change(subject.workload, Outcome.SKIPPED, NO_POLICY, template)
            if old and old.source == "manual":
                why = Refusal(RefusalCode.PINNED_BY_HAND, "it is pinned by hand; unpin it to let the policies decide")
                return Change(subject.workload, Outcome.SKIPPED, why, template, old)
        if template.role is PodRole.PER_NODE and not subject.named:
            why = Refusal(RefusalCode.PER_NODE, f"a {subject.workload['kind']} is pinned only when it is named")
            return Change(subject.workload, Outcome.SKIPPED, why, template)
        if subject.obstacle:
            return subject.blocked(template)

        result: Change | Refusal
        if isinstance(action, PinToTarget):
            result = self._pin(template, old, action.pin, None)
        elif isinstance(action, PinHere):
            result = self._pin_here(template, old, action)
        else:
            assert policy
            result = policy if isinstance(policy, Refusal) else self._pin(template, old, policy.pin, policy.name)
        return Change(subject.workload, Outcome.REFUSED, result, template) if isinstance(result, Refusal) else result

    def _pin_here(self, template: Template, old: PinRecord | None, action: PinHere) -> Change | Refusal:
        if not self.context.pods.are_all_known(template):
            return Refusal(RefusalCode.PODS_UNREADABLE, "its pods could not be read, so we can't tell where it runs")
        pods = self.context.pods.of(template)
        if not (nodes := {node for pod in pods if (node := node_of(pod))}):
            return Refusal(RefusalCode.NOT_RUNNING, "none of its pods is on a node", Hint.CHOOSE_TARGET)
        # The restart that a pin causes may leave one of its nodes empty. Pinning again must not drop that node.
        if old and nodes <= set(old.nodes) and len(old.nodes) <= len(pods):
            nodes = set(old.nodes)
        # The tolerations of an earlier pin are kept, since they may be what let the pods onto these nodes.
        tolerations = (*(old.tolerations if old else ()), *action.tolerations)
        return self._pin(template, old, Pin(None, tuple(nodes), action.mode, tolerations), None)

    def _pin(self, template: Template, old: PinRecord | None, pin: Pin, policy: str | None) -> Change | Refusal:
        spec = template.spec
        if node := spec.get("nodeName"):
            text = f'its template sets nodeName "{node}", which overrides any affinity; remove that first'
            return Refusal(RefusalCode.NODE_NAME_SET, text)
        if isinstance(wanted := self.context.targets.record_for(pin, policy), Refusal):
            return wanted
        unpinned, removed = self._without_clashing_selectors(without_pin(spec, old), wanted, old)
        wanted = msgspec.structs.replace(wanted, removed=removed)
        try:
            pinned, record = with_pin(unpinned, wanted)
        except AffinityConflictError as error:
            return Refusal(RefusalCode.AFFINITY_CONFLICT, str(error), Hint.REPLACE_SELECTOR)
        reason = f'PinPolicy "{policy}" asks for it' if policy else BY_HAND
        if old and _same_effect(old, record) and in_force(spec, old):
            # Pinning afresh could reorder what the user has added since, and restart the pods for nothing.
            pinned = spec
            record = msgspec.structs.replace(
                old, source=record.source, policy=policy, pool=record.pool, nodes=record.nodes
            )
            if record == old:
                return Change(
                    template.workload, Outcome.UNCHANGED, Message("it is already pinned there"), template, old
                )
        elif old and not in_force(spec, old):
            reason += "; the earlier pin was erased"
        return self.context.change(template, Outcome.PINNED, reason, pinned, record)

    def _without_clashing_selectors(
        self, spec: PodSpec, wanted: PinRecord, old: PinRecord | None
    ) -> tuple[PodSpec, RemovedSelectors | None]:
        """Takes out the selectors that clash with the target, if the user allows that or did for the earlier pin."""
        context, before = self.context, old.removed if old else None
        if wanted.mode is not Mode.REQUIRED or not (context.replace_selector or before):
            return spec, None
        if not context.replace_selector and old and old.terms == wanted.terms:
            return without_removed(spec, old)
        rest, removed = without_clashes(spec, context.can_meet(wanted))
        is_allowed = context.replace_selector or not removed or (before and before.includes(removed))
        return (rest, removed) if is_allowed else (spec, None)


def _same_effect(old: PinRecord, new: PinRecord) -> bool:
    def effect(record: PinRecord) -> tuple[object, ...]:
        removed = record.removed and (record.removed.node_selector, record.removed.terms)
        return record.mode, record.terms, {frozenset(each.items()) for each in record.tolerations}, removed

    return effect(old) == effect(new)
