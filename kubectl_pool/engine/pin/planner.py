"""Decides what `pin` and `unpin` do to each workload. Whether the pods will then run is checked afterwards."""

from collections.abc import Iterable
from contextlib import suppress
from typing import assert_never

import msgspec

from kubectl_pool.core.node_affinity import AffinityConflictError
from kubectl_pool.core.objects import Pod, PodSpec, Workload
from kubectl_pool.core.pods import node_of
from kubectl_pool.core.templates import template_of, template_spec
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.core.workload_kinds import workload_kind_of
from kubectl_pool.engine.fit.expected_pods import ExpectedPod, expected_pod
from kubectl_pool.engine.pin.edits import edits, summary
from kubectl_pool.engine.pin.policies import PinPolicies
from kubectl_pool.engine.pin.subjects import Subject, as_pod
from kubectl_pool.engine.pin.targets import PinTargets
from kubectl_pool.engine.pin_spec.spec import in_force, with_pin, without_pin
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.workloads.workload_pods import PodsByWorkload
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord, RecordError, record_of
from kubectl_pool.model.pin_request import PinByPolicy, PinHere, PinToTarget, Unpin, UnpinOrphans, WorkloadAction
from kubectl_pool.model.policy import Mode, Pin
from kubectl_pool.model.refusal import Refusal, RefusalCode

BY_HAND = "asked for on the command line"


class PinPlanner:
    """Works out the `Change` for each subject: the new template, the record of the pin, and how many pods restart."""

    def __init__(self, membership: Membership) -> None:
        self.membership = membership
        self.policies = PinPolicies(membership)
        self.targets = PinTargets(membership)
        self.pods = PodsByWorkload(membership.snapshot, membership.ownership)

    def changes(self, action: WorkloadAction, subjects: Iterable[Subject]) -> list[Change]:
        """Returns a change for each subject that is worth a row. One refusal does not hold back the others."""
        changes = []
        for subject in subjects:
            try:
                result = self._decide(action, subject)
            except RecordError as error:
                result = Refusal(RefusalCode.PIN_UNREADABLE, str(error))
            if result:
                changes.append(refused(subject.workload, result) if isinstance(result, Refusal) else result)
        return changes

    def unpinned_pod(self, workload: Workload) -> Pod:
        """Returns the pod that the workload would create without our pin.

        The policies are matched against that pod, so that a pin can't change whether its own policy applies.
        """
        if not template_of(workload):
            return as_pod(workload)
        spec = template_spec(workload)
        with suppress(RecordError):
            spec = without_pin(spec, record_of(workload))
        return self.expected_pod(workload, spec).pod

    def expected_pod(self, workload: Workload, spec: PodSpec) -> ExpectedPod:
        """Returns the pod that the workload would create if its template had this spec."""
        user = self.membership.ownership.template_user(workload)
        return expected_pod(self.membership.snapshot, workload, spec, user=user)

    def _decide(self, action: WorkloadAction, subject: Subject) -> Change | Refusal | None:
        match action:
            case PinByPolicy():
                return self._pin_by_policy(subject)
            case PinToTarget(pin):
                return _not_pinnable(subject) or self._pin(subject.workload, pin, None)
            case PinHere():
                return _not_pinnable(subject) or self._pin_here(subject.workload, action)
            case Unpin():
                return self._unpin(subject, BY_HAND)
            case UnpinOrphans():
                return self._unpin_orphan(subject)
            case _:
                assert_never(action)

    def _pin_by_policy(self, subject: Subject) -> Change | Refusal | None:
        workload = subject.workload
        if subject.named and (blocked := _blocked(subject)):
            return blocked
        policy = self.policies.matching(self.unpinned_pod(workload)).chosen()
        if isinstance(policy, Refusal) and policy.code is RefusalCode.NO_POLICY:
            return Change(workload, Outcome.SKIPPED, policy) if subject.named else None
        if (record := record_of(workload)) and record.source == "manual":
            why = Refusal(RefusalCode.PINNED_BY_HAND, "it is pinned by hand; unpin it to let the policies decide")
            return Change(workload, Outcome.SKIPPED, why, record)
        if blocked := _not_pinnable(subject):
            return blocked
        return policy if isinstance(policy, Refusal) else self._pin(workload, policy.pin, policy.name)

    def _pin_here(self, workload: Workload, action: PinHere) -> Change | Refusal:
        old = record_of(workload)
        if not self.pods.are_all_known(workload):
            return Refusal(RefusalCode.PODS_UNREADABLE, "its pods could not be read, so we can't tell where it runs")
        pods = self.pods.of(workload)
        if not (nodes := {node for pod in pods if (node := node_of(pod))}):
            return Refusal(RefusalCode.NOT_RUNNING, "none of its pods is on a node", Hint.CHOOSE_TARGET)
        # The restart that a pin causes may leave one of its nodes empty. Pinning again must not drop that node.
        if old and nodes <= set(old.nodes) and len(old.nodes) <= len(pods):
            nodes = set(old.nodes)
        # The tolerations of an earlier pin are kept, since they may be what let the pods onto these nodes.
        tolerations = (*(old.tolerations if old else ()), *action.tolerations)
        return self._pin(workload, Pin(None, tuple(nodes), action.mode, tolerations), None)

    def _pin(self, workload: Workload, pin: Pin, policy: str | None) -> Change | Refusal:
        spec, old = template_spec(workload), record_of(workload)
        if node := spec.get("nodeName"):
            text = f'its template sets nodeName "{node}", which overrides any affinity; remove that first'
            return Refusal(RefusalCode.NODE_NAME_SET, text)
        if isinstance(wanted := self.targets.record_for(pin, policy), Refusal):
            return wanted
        try:
            pinned, record = with_pin(without_pin(spec, old), wanted)
        except AffinityConflictError as error:
            return Refusal(RefusalCode.AFFINITY_CONFLICT, str(error))
        reason = f'PinPolicy "{policy}" asks for it' if policy else BY_HAND
        if old and _same_effect(old, record) and in_force(spec, old):
            # Pinning afresh could reorder what the user has added since, and restart the pods for nothing.
            pinned = spec
            record = msgspec.structs.replace(
                old, source=record.source, policy=policy, pool=record.pool, nodes=record.nodes
            )
            if record == old:
                return Change(workload, Outcome.UNCHANGED, Message("it is already pinned there"), record)
        elif old and not in_force(spec, old):
            reason += "; the earlier pin was erased"
        return self._change(workload, Outcome.PINNED, reason, pinned, record)

    def _unpin(self, subject: Subject, reason: str) -> Change | None:
        workload = subject.workload
        if not (template_of(workload) and (record := record_of(workload))):
            if subject.named and subject.obstacle and self.membership.ownership.owner_chain(workload).unread:
                return _blocked(subject)
            if template_of(workload):
                return _unchanged(subject, "it is not pinned")
            return _unchanged(subject, "it has no pod template, and a pod's own pin is final")
        spec = without_pin(template_spec(workload), record)
        if spec != template_spec(workload) and (blocked := _blocked(subject)):
            return blocked
        return self._change(workload, Outcome.UNPINNED, reason, spec, record)

    def _unpin_orphan(self, subject: Subject) -> Change | Refusal | None:
        record = record_of(subject.workload)
        if record is None or record.source == "manual":
            return _unchanged(subject, "no policy pinned it")
        matches = self.policies.matching(self.unpinned_pod(subject.workload))
        if matches.sure:
            return _unchanged(subject, f'PinPolicy "{matches.sure[0].name}" still asks for a pin')
        if matches.unknown and isinstance(refusal := matches.chosen(), Refusal):
            return refusal
        return self._unpin(subject, "no PinPolicy asks for it any more")

    def _change(self, workload: Workload, outcome: Outcome, reason: str, spec: PodSpec, record: PinRecord) -> Change:
        before, is_pin = template_spec(workload), outcome is Outcome.PINNED
        replaced = self.pods.replaced_by(workload, spec) if spec != before else []
        return Change(
            workload,
            outcome,
            Message(reason),
            record,
            spec if spec != before else None,
            edits(workload, spec, record if is_pin else None),
            summary(before, spec) or ("record the pin" if is_pin else "remove the pin's record",),
            UNKNOWN if replaced is UNKNOWN else len(replaced),
            template_user=self.membership.ownership.template_user(workload),
        )


def refused(workload: Workload, refusal: Refusal) -> Change:
    return Change(workload, Outcome.REFUSED, refusal)


def is_per_node(workload: Workload) -> bool:
    """Whether the workload has a pod on each node. No policy pins such a workload unless the user names it."""
    return workload_kind_of(workload).pods is PodRole.PER_NODE


def _blocked(subject: Subject) -> Change | None:
    if subject.obstacle is None:
        return None
    return Change(subject.workload, Outcome.REFUSED if subject.named else Outcome.SKIPPED, subject.obstacle)


def _not_pinnable(subject: Subject) -> Change | None:
    if is_per_node(subject.workload) and not subject.named:
        why = Refusal(RefusalCode.PER_NODE, f"a {subject.workload['kind']} is pinned only when it is named")
        return Change(subject.workload, Outcome.SKIPPED, why)
    return _blocked(subject)


def _unchanged(subject: Subject, reason: str) -> Change | None:
    """A workload that needs nothing gets a row only if the user named it."""
    return Change(subject.workload, Outcome.UNCHANGED, Message(reason)) if subject.named else None


def _same_effect(old: PinRecord, new: PinRecord) -> bool:
    def effect(record: PinRecord) -> tuple[Mode, object, object]:
        return record.mode, record.terms, {frozenset(each.items()) for each in record.tolerations}

    return effect(old) == effect(new)
