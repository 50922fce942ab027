"""Installs the policies in an order that refuses no pod which they would admit, or else puts back what was there."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.retry import has_status, retry
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Json
from kubectl_pool.engine.reports.findings.installed_policies import WHY_IDLE
from kubectl_pool.model.enforce_plan import EnforcePlan
from kubectl_pool.model.enforcement import PoliciesAtWork
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.install.plan import denies, installed_object, is_same
from kubectl_pool.operations.probe import Probe
from kubectl_pool.operations.write.failures import StepFailedError, refusal_for
from kubectl_pool.operations.write.run import Run

_SECONDS_TO_TAKE_EFFECT = 15
"""A server takes up a changed policy within about a second."""
_SECONDS_TO_PUT_BACK = 60
_SECONDS_BETWEEN_PROBES = 0.2
_ATTEMPTS = 5
_MUTATING = (kinds.MUTATING_POLICY, kinds.MUTATING_BINDING)

Objects = Mapping[GroupKind, Json | None]
"""Our object of each kind, or None where there is to be none."""


class _FailedAtError(Exception):
    """A step for our object of one kind has failed."""

    def __init__(self, kind: GroupKind, refusal: Refusal) -> None:
        self.kind, self.refusal = kind, refusal


@contextmanager
def _about(kind: GroupKind) -> Iterator[None]:
    try:
        yield
    except PoolError as error:
        raise _FailedAtError(kind, refusal_for(error)) from None


class Installer:
    """Carries out one plan on a live cluster."""

    def __init__(self, cluster: LiveCluster, probe: Probe | None, run: Run) -> None:
        """With no probe, it does not wait to see the policies work."""
        self._cluster, self._writer, self._probe, self._run = cluster, Writer(cluster), probe, run

    def carry_out(self, plan: EnforcePlan, fingerprint: str) -> EnforcePlan:
        before = {each.kind: each.before for each in plan.changes}
        self._run.stop.left_behind = lambda: "the policies may be half installed; run the command again"
        try:
            self._check_unchanged(before)
        except _FailedAtError as error:
            return plan.as_failed(error.kind, error.refusal)
        try:
            self._install({each.kind: each.wanted for each in plan.changes}, before, fingerprint)
        except _FailedAtError as error:
            return plan.as_failed(error.kind, error.refusal, not_put_back=self._put_back(before))
        return plan

    def _check_unchanged(self, before: Objects) -> None:
        for kind, planned in before.items():
            with _about(kind):
                if not is_same(installed_object(self._cluster, kind), planned):
                    text = "it has changed since the plan was made"
                    raise StepFailedError(Refusal(RefusalCode.CHANGED_SINCE_PLAN, text))

    def _install(self, wanted: Objects, before: Objects, fingerprint: str) -> None:
        """The binding denies only once both policies are seen to work, unless it did so before."""
        binding, was_denying = wanted[kinds.VALIDATING_BINDING], denies(before[kinds.VALIDATING_BINDING])
        assert binding
        mutates = wanted.get(kinds.MUTATING_POLICY) is not None
        if not (was_denying and denies(binding)):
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
        self._await(kinds.VALIDATING_POLICY, lambda seen: seen.denies == denies(binding))

    def _put_back(self, before: Objects) -> dict[GroupKind, Refusal]:
        """Returns why each object that is still changed could not be put back. A binding that denies goes back last."""
        deadline, failures = self._run.ignoring_stop().deadline(_SECONDS_TO_PUT_BACK), {}
        order = [kind for kind in (*_MUTATING, kinds.VALIDATING_POLICY) if kind in before]
        order.insert(len(order) if denies(before[kinds.VALIDATING_BINDING]) else 0, kinds.VALIDATING_BINDING)
        for kind in order:
            try:
                if deadline.retry(partial(self._write, kind, before[kind])):
                    self._run.tell(f"put the {kind.kind} back as it was")
            except PoolError as error:
                failures[kind] = refusal_for(error).prefixed("can't put it back as it was, so run the command again: ")
        return failures

    def _set(self, kind: GroupKind, wanted: Json | None) -> None:
        with _about(kind):
            self._run.raise_if_stopped()
            if self._write(kind, wanted):
                action = value_at(wanted, "spec", "validationActions", 0)
                verb = "wrote" if wanted else "deleted"
                self._run.tell(f"{verb} the {kind.kind}" + (f", to {action}" if action else ""))

    def _write(self, kind: GroupKind, wanted: Json | None) -> bool:
        """Returns whether the server's object differed."""

        def read_and_write() -> bool:
            present = installed_object(self._cluster, kind)
            if is_different := not is_same(present, wanted):
                self._writer.replace(present, wanted)
            return is_different

        # A controller writes a policy's status just after each change, which conflicts with a write that follows soon.
        return retry(read_and_write, attempts=_ATTEMPTS, when=has_status(409))

    def _await(self, kind: GroupKind, is_as_wanted: Callable[[PoliciesAtWork], bool]) -> None:
        if (probe := self._probe) is None:
            return
        with _about(kind):
            deadline = self._run.deadline(_SECONDS_TO_TAKE_EFFECT)
            if not deadline.wait_until(lambda: (seen := probe.send()) and is_as_wanted(seen), _SECONDS_BETWEEN_PROBES):
                why = f"see that {WHY_IDLE[kind]}" if probe.send() else probe.failure
                text = f"the server took it, but a pod that we tried as a dry run did not show it at work; {why}"
                raise StepFailedError(Refusal(RefusalCode.POLICY_IGNORED, text))
