"""Decides what `pin` and `unpin` do to each workload."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec.structs import replace

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.kinds import DAEMON_SET, kind_of
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Pod, PodSpec, Workload
from kubectl_pool.core.pods import node_of
from kubectl_pool.core.templates import template_of, template_spec
from kubectl_pool.engine.fit.expected_pods import Expected, expected_pod
from kubectl_pool.engine.pin.edits import edits, summary
from kubectl_pool.engine.pin.policies import PinChoice
from kubectl_pool.engine.pin.subjects import Subject, as_pod
from kubectl_pool.engine.pin_spec.spec import in_force, with_pin, without_pin
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.workloads.restarts import Restarts
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import ANNOTATION, PinRecord, RecordError, record_of
from kubectl_pool.model.policy import Mode, Pin
from kubectl_pool.model.reports import UNKNOWN


class Pinning:
    def __init__(self, membership: Membership) -> None:
        self.membership = membership
        self.choice = PinChoice(membership)
        self.restarts = Restarts(membership.snapshot, membership.ownership)

    def pin_by_policy(self, subjects: Iterable[Subject]) -> list[Change]:
        return decide_each(subjects, self._by_policy)

    def pin_manually(self, subjects: Iterable[Subject], pin: Pin) -> list[Change]:
        return decide_each(subjects, lambda subject: _not_pinnable(subject) or self._pin(subject.workload, pin, None))

    def pin_here(self, subjects: Iterable[Subject], pin: Pin) -> list[Change]:
        """`pin` gives all but the nodes. It keeps an earlier pin's tolerations, which may be what let the pods in."""

        def decide(subject: Subject) -> Change:
            if blocked := _not_pinnable(subject):
                return blocked
            workload, old = subject.workload, record_of(subject.workload)
            tolerations = (*(old.tolerations if old else ()), *pin.tolerations)
            return self._pin(workload, Pin(None, self._here(workload), pin.mode, tolerations), None)

        return decide_each(subjects, decide)

    def unpin(self, subjects: Iterable[Subject]) -> list[Change]:
        return decide_each(subjects, self._unpin)

    def unpin_orphans(self, subjects: Iterable[Subject]) -> list[Change]:
        return decide_each(subjects, self._unpin_orphan)

    def unpinned_pod(self, workload: Workload) -> Pod:
        """The pod that the workload would create without our pin. Matching that, no pin can affect its own policy."""
        if not template_of(workload):
            return as_pod(workload)
        spec = template_spec(workload)
        with suppress(RecordError):
            spec = without_pin(spec, record_of(workload))
        return self.expected(workload, spec).pod

    def expected(self, workload: Workload, spec: PodSpec) -> Expected:
        return expected_pod(self.membership.snapshot, workload, spec, driver=self.membership.ownership.driver(workload))

    def _here(self, workload: Workload) -> tuple[str, ...]:
        if not self.restarts.saw_pods_of(workload):
            raise PoolError("its pods could not be read, so we can't tell where it runs")
        nodes = {node for pod in self.restarts.pods_of(workload) if (node := node_of(pod))}
        if not nodes:
            raise PoolError("none of its pods is on a node; choose with --to-pool or --to-node")
        # The restart that a pin causes may leave one of its nodes empty. Pinning again must not narrow it for that.
        old = record_of(workload)
        was_here = old and nodes <= set(old.nodes) and len(old.nodes) <= len(self.restarts.pods_of(workload))
        return old.nodes if old and was_here else tuple(nodes)

    def _by_policy(self, subject: Subject) -> Change | None:
        workload = subject.workload
        if subject.named and (blocked := _blocked(subject)):
            return blocked
        claims = self.choice.claims(self.unpinned_pod(workload))
        if not claims.possible:
            return _left_alone(subject, Outcome.SKIPPED, "no PinPolicy matches it; choose with --to-pool or --to-node")
        if (record := record_of(workload)) and record.source == "manual":
            return Change(
                workload, Outcome.SKIPPED, "it is pinned by hand; unpin it to let the policies decide", record
            )
        if blocked := _not_pinnable(subject):
            return blocked
        policy = claims.settled()
        return self._pin(workload, policy.pin, policy.name)

    def _pin(self, workload: Workload, pin: Pin, policy: str | None) -> Change:
        spec, old = template_spec(workload), record_of(workload)
        if node := spec.get("nodeName"):
            raise PoolError(f'its template sets nodeName "{node}", which overrides any affinity; remove that first')
        pinned, record = with_pin(without_pin(spec, old), self.choice.record_for(pin, policy))
        reason = f'PinPolicy "{policy}" asks for it' if policy else "asked for on the command line"
        if old and _same_effect(old, record) and in_force(spec, old):
            # Pinning afresh could reorder what the user has added since, and restart the pods for nothing.
            pinned = spec
            record = replace(old, source=record.source, policy=policy, pool=record.pool, nodes=record.nodes)
            if record == old:
                return Change(workload, Outcome.UNCHANGED, "it is already pinned there", record)
        elif old and not in_force(spec, old):
            reason += "; the earlier pin was erased"
        return self._change(workload, Outcome.PINNED, reason, pinned, record)

    def _unpin(self, subject: Subject, reason: str = "asked for on the command line") -> Change | None:
        workload = subject.workload
        if ANNOTATION not in annotations_of(workload) or not template_of(workload):
            blocked = (
                _blocked(subject) if subject.named and self.membership.ownership.owner_chain(workload).cut else None
            )
            why = (
                "it is not pinned" if template_of(workload) else "it has no pod template, and a pod's own pin is final"
            )
            return blocked or _left_alone(subject, Outcome.UNCHANGED, why)
        record = record_of(workload)
        assert record
        spec = without_pin(template_spec(workload), record)
        if spec != template_spec(workload) and (blocked := _blocked(subject)):
            return blocked
        return self._change(workload, Outcome.UNPINNED, reason, spec, record)

    def _unpin_orphan(self, subject: Subject) -> Change | None:
        record = record_of(subject.workload)
        if record is None or record.source == "manual":
            return _left_alone(subject, Outcome.UNCHANGED, "no policy pinned it")
        claims = self.choice.claims(self.unpinned_pod(subject.workload))
        if claims.sure:
            return _left_alone(subject, Outcome.UNCHANGED, f'PinPolicy "{claims.sure[0].name}" still asks for a pin')
        if claims.doubtful:
            claims.settled()
        return self._unpin(subject, "no PinPolicy asks for it any more")

    def _change(self, workload: Workload, outcome: Outcome, reason: str, spec: PodSpec, record: PinRecord) -> Change:
        before, is_pin = template_spec(workload), outcome is Outcome.PINNED
        replaced = self.restarts.replaced(workload, spec) if spec != before else []
        return Change(
            workload,
            outcome,
            reason,
            record,
            spec if spec != before else None,
            edits(workload, spec, record if is_pin else None),
            summary(before, spec) or ("record the pin" if is_pin else "remove the pin's record",),
            UNKNOWN if replaced is UNKNOWN else len(replaced),
            driver=self.membership.ownership.driver(workload),
        )


def decide_each(subjects: Iterable[Subject], decide: Callable[[Subject], Change | None]) -> list[Change]:
    """One refusal does not hold back the others."""
    changes = []
    for subject in subjects:
        try:
            change = decide(subject)
        except PoolError as refusal:
            change = Change(subject.workload, Outcome.REFUSED, str(refusal))
        changes += [change] if change else []
    return changes


def _blocked(subject: Subject) -> Change | None:
    if subject.obstacle is None:
        return None
    return Change(subject.workload, Outcome.REFUSED if subject.named else Outcome.SKIPPED, subject.obstacle)


def _not_pinnable(subject: Subject) -> Change | None:
    if kind_of(subject.workload) == DAEMON_SET and not subject.named:
        return Change(subject.workload, Outcome.SKIPPED, "a DaemonSet is pinned only when it is named")
    return _blocked(subject)


def _left_alone(subject: Subject, outcome: Outcome, reason: str) -> Change | None:
    """Worth a line only if the user asked about it."""
    return Change(subject.workload, outcome, reason) if subject.named else None


def _same_effect(old: PinRecord, new: PinRecord) -> bool:
    def effect(record: PinRecord) -> tuple[Mode, object, object]:
        return record.mode, record.terms, {frozenset(each.items()) for each in record.tolerations}

    return effect(old) == effect(new)
