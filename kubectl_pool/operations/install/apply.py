"""Installs the policies in an order that refuses no pod which they would admit, or else puts back what was there."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Json
from kubectl_pool.engine.reports.findings.installed_policies import WHY_IDLE
from kubectl_pool.model.enforce_plan import EnforcePlan
from kubectl_pool.model.enforcement import PoliciesAtWork
from kubectl_pool.model.messages import Message
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.install.plan import installed_object, is_same
from kubectl_pool.operations.probe import Probe
from kubectl_pool.operations.write.deadline import Deadline, raise_if_stopped
from kubectl_pool.operations.write.failures import StepFailedError, refusal_for
from kubectl_pool.operations.write.stop import Stop

_SECONDS_TO_TAKE_EFFECT = 15
"""A server takes up a changed policy within about a second."""
_SECONDS_TO_PUT_BACK = 60
_SECONDS_BETWEEN_PROBES = 0.2
_MUTATING = (kinds.MUTATING_POLICY, kinds.MUTATING_BINDING)

Objects = Mapping[GroupKind, Json | None]
"""Our object of each kind, or None where there is to be none."""


class Installer:
    """Carries out one plan on a live cluster."""

    def __init__(self, cluster: LiveCluster, probe: Probe | None, stop: Stop, tell: Callable[[str], None]) -> None:
        """With no probe, it does not wait to see the policies work."""
        self._cluster, self._writer = cluster, Writer(cluster)
        self._probe, self._stop, self._tell = probe, stop, tell
        self._at_fault = kinds.VALIDATING_POLICY
        """The kind that the present step is about."""

    def carry_out(self, plan: EnforcePlan, fingerprint: str) -> EnforcePlan:
        before = {each.kind: each.before for each in plan.changes}
        self._stop.left_behind = lambda: "the policies may be half installed; run the command again"
        try:
            self._check_unchanged(before)
        except PoolError as error:
            return plan.as_failed(self._at_fault, refusal_for(error))
        try:
            self._install({each.kind: each.wanted for each in plan.changes}, before, fingerprint)
        except PoolError as error:
            failed = plan.as_failed(self._at_fault, refusal_for(error))
            return replace(failed, warnings=[*failed.warnings, *self._put_back(before)])
        return plan

    def _check_unchanged(self, before: Objects) -> None:
        for self._at_fault, planned in before.items():
            if not is_same(installed_object(self._cluster, self._at_fault), planned):
                raise StepFailedError(Refusal(RefusalCode.CHANGED_SINCE_PLAN, "it has changed since the plan was made"))

    def _install(self, wanted: Objects, before: Objects, fingerprint: str) -> None:
        """The binding denies only once both policies are seen to work, unless it did so before."""
        binding, was_denying = wanted[kinds.VALIDATING_BINDING], _denies(before[kinds.VALIDATING_BINDING])
        assert binding
        mutates = wanted.get(kinds.MUTATING_POLICY) is not None
        if not (was_denying and _denies(binding)):
            self._set(kinds.VALIDATING_BINDING, binding | {"spec": binding["spec"] | {"validationActions": ["Warn"]}})
        for kind in _MUTATING if mutates else reversed(_MUTATING):
            if kind in wanted:
                self._set(kind, wanted[kind])
        if mutates and was_denying:  # the old policy is all that keeps pods to the rules until mutating works
            self._await(kinds.MUTATING_POLICY, lambda seen: seen.mutating)
        self._set(kinds.VALIDATING_POLICY, wanted[kinds.VALIDATING_POLICY])
        self._await(kinds.VALIDATING_POLICY, lambda seen: seen.validating)
        self._await(_MUTATING[0] if mutates else kinds.VALIDATING_POLICY, lambda seen: seen.fingerprint == fingerprint)
        self._set(kinds.VALIDATING_BINDING, binding)
        self._await(kinds.VALIDATING_POLICY, lambda seen: seen.denies == _denies(binding))

    def _put_back(self, before: Objects) -> Sequence[Message]:
        """Returns a message for each object that could not be put back. A binding that denies goes back last."""
        deadline, failures = Deadline(_SECONDS_TO_PUT_BACK, Stop(), self._tell), []
        order = [kind for kind in (*_MUTATING, kinds.VALIDATING_POLICY) if kind in before]
        order.insert(len(order) if _denies(before[kinds.VALIDATING_BINDING]) else 0, kinds.VALIDATING_BINDING)
        for kind in order:
            try:
                if deadline.retry(partial(self._write, kind, before[kind])):
                    self._tell(f"put the {kind.kind} back as it was")
            except PoolError as error:
                failures.append(Message(f"can't put the {kind.kind} back as it was, so run the command again: {error}"))
        return failures

    def _set(self, kind: GroupKind, wanted: Json | None) -> None:
        self._at_fault = kind
        raise_if_stopped(self._stop)
        if self._write(kind, wanted):
            action = value_at(wanted, "spec", "validationActions", 0)
            self._tell(f"{'wrote' if wanted else 'deleted'} the {kind.kind}" + (f", to {action}" if action else ""))

    def _write(self, kind: GroupKind, wanted: Json | None) -> bool:
        """Returns whether the server's object differed."""
        present = installed_object(self._cluster, kind)
        if is_different := not is_same(present, wanted):
            self._writer.replace(present, wanted)
        return is_different

    def _await(self, kind: GroupKind, is_as_wanted: Callable[[PoliciesAtWork], bool]) -> None:
        self._at_fault, end = kind, time.monotonic() + _SECONDS_TO_TAKE_EFFECT
        while self._probe and not ((seen := self._probe.send()) and is_as_wanted(seen)):
            if time.monotonic() > end:
                why = f"see that {WHY_IDLE[kind]}" if seen else self._probe.failure
                text = f"the server took it, but a pod that we tried as a dry run did not show it at work; {why}"
                raise StepFailedError(Refusal(RefusalCode.POLICY_IGNORED, text))
            self._stop.sleep(_SECONDS_BETWEEN_PROBES)
            raise_if_stopped(self._stop)


def _denies(binding: Json | None) -> bool:
    return "Deny" in (value_at(binding, "spec", "validationActions") or ())
