"""Decides what `pin` and `unpin` do to each template. Whether the pods will then run is checked afterwards."""

from contextlib import suppress
from dataclasses import replace

import msgspec

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.node_affinity import AffinityConflictError
from kubectl_pool.core.objects import Pod, PodSpec, Workload
from kubectl_pool.core.pods import node_of
from kubectl_pool.core.templates import Template
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.core.workload_kinds import KNOWN_WORKLOADS
from kubectl_pool.engine.fit.expected_pods import ExpectedPod, expected_pod
from kubectl_pool.engine.pin.edits import summary
from kubectl_pool.engine.pin.policies import PinPolicies
from kubectl_pool.engine.pin.selectors import CanMeet, can_meet_on, without_clashes
from kubectl_pool.engine.pin.subjects import Subject, Subjects, as_pod
from kubectl_pool.engine.pin.targets import PinTargets
from kubectl_pool.engine.pin_spec.spec import in_force, with_pin, without_pin
from kubectl_pool.engine.pools.growth import Growth
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.workloads.workload_pods import PodsByWorkload
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord, RecordError, Records, records_of
from kubectl_pool.model.pin_request import PinByPolicy, PinHere, PinToTarget, Unpin, UnpinOrphans, WorkloadAction
from kubectl_pool.model.policy import Mode, Pin, PinPolicy
from kubectl_pool.model.refusal import Refusal, RefusalCode, code_of

BY_HAND = "asked for on the command line"
_NO_POLICY = Refusal(RefusalCode.NO_POLICY, "no PinPolicy matches it", Hint.CHOOSE_TARGET)


class PinPlanner:
    """Works out the `Change` for each template: its new spec, the record of the pin, and how many pods restart."""

    def __init__(self, membership: Membership, *, replace_selector: bool = False) -> None:
        self.membership = membership
        self.policies = PinPolicies(membership)
        self.targets = PinTargets(membership)
        self.growth = Growth(membership)
        self.pods = PodsByWorkload(membership.snapshot, membership.ownership)
        self.subjects = Subjects(membership, self.pods)
        self.replace_selector = replace_selector

    def changes(self, action: WorkloadAction, subject: Subject) -> list[Change]:
        """Returns a change for each of the subject's templates, or one for a subject that has none."""
        try:
            records = records_of(subject.workload)
        except RecordError as error:
            return self._with_unreadable_record(action, subject, Refusal(RefusalCode.PIN_UNREADABLE, str(error)))
        if isinstance(action, Unpin | UnpinOrphans):
            return self._unpin_all(action, subject, records)
        if not subject.templates:
            return [self._without_template(action, subject)]
        changes = [self._pin_template(action, subject, each, records.get(each.key)) for each in subject.templates]
        return self._with_restarts_of_other_templates(changes)

    def unpinned_pod(self, template: Template) -> Pod:
        """Returns the pod that the template would give without our pin.

        The policies are matched against that pod, so that a pin can't change whether its own policy applies.
        """
        spec = template.spec
        with suppress(RecordError):
            spec = without_pin(spec, records_of(template.workload).get(template.key))
        return self.expected_pod(template, spec).pod

    def expected_pod(self, template: Template, spec: PodSpec) -> ExpectedPod:
        """Returns the pod that the template would give if it had this spec."""
        user = self.membership.ownership.template_user(template.workload)
        return expected_pod(self.membership.snapshot, template, spec, user=user)

    def pods_of(self, workload: Workload) -> list[Pod]:
        """Returns the active pods of a subject, which may be a pod itself."""
        return [as_pod(workload)] if kind_of(workload) == kinds.POD else self.pods.of_workload(workload)

    def _with_unreadable_record(self, action: WorkloadAction, subject: Subject, refusal: Refusal) -> list[Change]:
        is_unmatched = isinstance(action, PinByPolicy) and not any(
            self.policies.matching(self.unpinned_pod(template)).possible for template in subject.templates
        )
        outcome, reason = (Outcome.SKIPPED, _NO_POLICY) if is_unmatched else (Outcome.REFUSED, refusal)
        return [Change(subject.workload, outcome, reason, each) for each in [*subject.templates] or (None,)]

    def _without_template(self, action: WorkloadAction, subject: Subject) -> Change:
        """Says why the subject can't be pinned, unless it is not named and no policy would reach it anyway."""
        assert subject.obstacle
        workload = subject.workload
        if isinstance(action, PinByPolicy) and not subject.named:
            pods = self.pods_of(workload)
            is_matched = any(self.policies.matching(pod).possible for pod in pods)
            if not (is_matched if pods else self.policies.may_reach(workload)):
                return Change(workload, Outcome.SKIPPED, _NO_POLICY)
        return _blocked(subject, None, subject.obstacle)

    def _pin_template(
        self, action: PinByPolicy | PinToTarget | PinHere, subject: Subject, template: Template, old: PinRecord | None
    ) -> Change:
        policy: PinPolicy | Refusal | None = None
        if isinstance(action, PinByPolicy) and not (subject.named and subject.obstacle):
            policy = self.policies.matching(self.unpinned_pod(template)).chosen() or _NO_POLICY
            if policy is _NO_POLICY:
                return Change(subject.workload, Outcome.SKIPPED, _NO_POLICY, template)
            if old and old.source == "manual":
                why = Refusal(RefusalCode.PINNED_BY_HAND, "it is pinned by hand; unpin it to let the policies decide")
                return Change(subject.workload, Outcome.SKIPPED, why, template, old)
        if template.role is PodRole.PER_NODE and not subject.named:
            why = Refusal(RefusalCode.PER_NODE, f"a {subject.workload['kind']} is pinned only when it is named")
            return Change(subject.workload, Outcome.SKIPPED, why, template)
        if subject.obstacle:
            return _blocked(subject, template, subject.obstacle)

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
        if not self.pods.are_all_known(template):
            return Refusal(RefusalCode.PODS_UNREADABLE, "its pods could not be read, so we can't tell where it runs")
        pods = self.pods.of(template)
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
        if isinstance(wanted := self.targets.record_for(pin, policy), Refusal):
            return wanted
        unpinned = without_pin(spec, old)
        # A selector that an earlier pin took out stays out for as long as it clashes, or the next run would refuse.
        if pin.mode is Mode.REQUIRED and (self.replace_selector or (old and old.removed)):
            unpinned, removed = without_clashes(unpinned, self._can_meet(wanted))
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
        return self._change(template, Outcome.PINNED, reason, pinned, record)

    def _can_meet(self, record: PinRecord) -> CanMeet:
        nodes = self.membership.snapshot.nodes
        new_nodes = self.growth.new_nodes(record.pool) if record.pool else []
        return can_meet_on(record, nodes.items if nodes.complete else None, new_nodes)

    def _unpin_all(self, action: Unpin | UnpinOrphans, subject: Subject, records: Records) -> list[Change]:
        workload, keys = subject.workload, {template.key for template in subject.templates}
        if (
            not records
            and subject.named
            and subject.obstacle
            and self.membership.ownership.owner_chain(workload).unread
        ):
            return [_blocked(subject, None, subject.obstacle)]
        if not subject.templates:
            if records and subject.obstacle:
                return [_blocked(subject, None, subject.obstacle)]
            return [
                Change(workload, Outcome.UNCHANGED, Message("it has no pod template, and a pod's own pin is final"))
            ]
        changes = [self._unpin(action, subject, each, records.get(each.key)) for each in subject.templates]
        for key, record in records.items():
            if key not in keys and (isinstance(action, Unpin) or record.source == "policy"):
                reason = Message(f"its template {key} is gone")
                warning = Message(f"its template {key} is gone; if that was renamed, take the pin out of it by hand")
                words = ("remove the pin's record",)
                changes.append(Change(workload, Outcome.UNPINNED, reason, None, record, None, words, 0, (warning,)))
        return self._with_restarts_of_other_templates(changes)

    def _unpin(
        self, action: Unpin | UnpinOrphans, subject: Subject, template: Template, record: PinRecord | None
    ) -> Change:
        def unchanged(why: str) -> Change:
            return Change(subject.workload, Outcome.UNCHANGED, Message(why), template)

        reason = BY_HAND
        if isinstance(action, UnpinOrphans):
            if record is None or record.source == "manual":
                return unchanged("no policy pinned it")
            matches = self.policies.matching(self.unpinned_pod(template))
            if matches.sure:
                return unchanged(f'PinPolicy "{matches.sure[0].name}" still asks for a pin')
            if isinstance(refusal := matches.chosen(), Refusal):
                return Change(subject.workload, Outcome.REFUSED, refusal, template)
            reason = "no PinPolicy asks for it any more"
        if record is None:
            return unchanged("it is not pinned")
        spec = without_pin(template.spec, record)
        if spec != template.spec and subject.obstacle:
            return _blocked(subject, template, subject.obstacle)
        return self._change(template, Outcome.UNPINNED, reason, spec, record)

    def _change(self, template: Template, outcome: Outcome, reason: str, spec: PodSpec, record: PinRecord) -> Change:
        before = template.spec
        return Change(
            template.workload,
            outcome,
            Message(reason),
            template,
            record,
            spec if spec != before else None,
            summary(before, spec) or ("record the pin" if outcome is Outcome.PINNED else "remove the pin's record",),
            self.pods.restarts(template, spec) if spec != before else 0,
            template_user=self.membership.ownership.template_user(template.workload),
        )

    def _with_restarts_of_other_templates(self, changes: list[Change]) -> list[Change]:
        """The kinds in our table that have several templates replace the pods of all when any one changes.

        The pods of the templates that do not change are counted with the first that does.
        """
        first = next((change for change in changes if change.spec), None)
        if first is None or kind_of(first.subject) not in KNOWN_WORKLOADS:
            return changes
        changed = {change.template.key for change in changes if change.template and change.spec}
        others = (each for each in self.membership.ownership.templates(first.subject) if each.key not in changed)
        counts = [first.restarts, *(self.pods.restarts(each, {}) for each in others)]
        total = UNKNOWN if UNKNOWN in counts else sum(count for count in counts if count is not UNKNOWN)
        return [replace(change, restarts=total) if change is first else change for change in changes]


def is_worth_a_row(change: Change, subject: Subject) -> bool:
    """A template that no policy reaches, or that has no pin to remove, is reported only if the user named it."""
    needs_nothing = change.outcome is Outcome.UNCHANGED and change.record is None
    return subject.named or not (needs_nothing or code_of(change.reason) is RefusalCode.NO_POLICY)


def _blocked(subject: Subject, template: Template | None, obstacle: Refusal) -> Change:
    return Change(subject.workload, Outcome.REFUSED if subject.named else Outcome.SKIPPED, obstacle, template)


def _same_effect(old: PinRecord, new: PinRecord) -> bool:
    def effect(record: PinRecord) -> tuple[object, ...]:
        removed = record.removed and (record.removed.node_selector, record.removed.terms)
        return record.mode, record.terms, {frozenset(each.items()) for each in record.tolerations}, removed

    return effect(old) == effect(new)
