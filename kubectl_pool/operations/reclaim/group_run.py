"""Carries out the steps of one waiting pod or gang: it holds the nodes, evicts, waits, checks again, and places.

Evicting alone does not work: the victims' replacements take the room as soon as the first victim has gone.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from kubectl_pool.cluster.errors import ApiError, ClusterError
from kubectl_pool.cluster.live.holds import Holds
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import NotFoundError, PoolError
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.objects import Object, Pod, Toleration
from kubectl_pool.core.pods import PodId, display_name, grace_period_of, is_finished, is_terminating, node_of, pod_id
from kubectl_pool.engine.reclaim.node_choice import NodeChooser
from kubectl_pool.engine.reclaim.recheck import nodes_open_to_replacements, recheck
from kubectl_pool.model.hold import hold_toleration
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.reclaim_plan import Placing, ReclaimStep, Victim, holds_for
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.reclaim.present_state import PresentState
from kubectl_pool.operations.write.deadline import Deadline, raise_if_stopped
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection, refusal_for
from kubectl_pool.operations.write.stop import Stop
from kubectl_pool.text.wording import counted

_RELEASE_CHECK_SECONDS = 0.5
_HANDOVER_SECONDS = 3
"""How long a run that has failed, or was asked to stop, keeps its holds for pods that the scheduler has been given."""


@dataclass(frozen=True)
class RunContext:
    """What all the groups of one run share."""

    present: PresentState
    writer: Writer
    holds: Holds
    timeout: float
    stop: Stop
    tell: Callable[[str], None]
    record_event: Callable[[Object, str, str], None]
    waits_out_grace_periods: bool
    """Whether the timeout for victims to go starts only at the end of their grace period."""

    def deadline(self, extra_seconds: float = 0) -> Deadline:
        return Deadline(self.timeout and self.timeout + extra_seconds, self.stop, self.tell)


class GroupRun:
    """One attempt at the steps of one group. No pod of it is placed until all of them fit."""

    def __init__(self, run: RunContext, steps: Sequence[ReclaimStep], later: Mapping[str, Sequence[str]]) -> None:
        """`later` names, for each node of a later group, the pods that it is planned for."""
        self._run, self._present = run, run.present
        self._steps, self._later = steps, later
        self._evicted: set[PodId] = set()
        self._nodes: dict[PodId, str] = {}
        """The node of each of the group's pods that has one by now."""
        self._handed_over: set[PodId] = set()
        """The pods that we have bound, or given to the scheduler."""

    def results(self) -> list[ReclaimStep]:
        """Returns the steps with what really happened."""
        try:
            self._carry_out()
        except PoolError as error:
            refusal = self._with_account_of_gang(refusal_for(error))
            return [self._result(step, refusal) for step in self._steps]
        return [self._result(step, None) for step in self._steps]

    def _carry_out(self) -> None:
        run = self._run
        for wanted in holds_for(self._steps):
            raise_if_stopped(run.stop)
            run.deadline().retry(partial(run.holds.take, *wanted))
        if any(step.victims or step.leaving for step in self._steps):
            chooser, steps_left = self._confirmed(before_evicting=True)
            victims = [(victim.pod, step) for step in steps_left for victim in step.victims]
            self._protect_later_steps(chooser, [victim for victim, _ in victims])
            for victim, step in victims:
                self._evict(victim, step)
            self._wait_for_room(steps_left)
        self._place(self._confirmed_once_released())

    def _confirmed_once_released(self) -> list[ReclaimStep]:
        """Checks the steps again until the devices and volumes of the pods that have left are free."""
        deadline = self._run.deadline()
        while True:
            try:
                return self._confirmed(before_evicting=False)[1]
            except StepFailedError as error:
                if error.refusal.code is not RefusalCode.NOT_RELEASED or deadline.has_passed:
                    raise
            self._run.stop.sleep(_RELEASE_CHECK_SECONDS)

    def _confirmed(self, *, before_evicting: bool) -> tuple[NodeChooser, list[ReclaimStep]]:
        """Checks the steps against the cluster as it is now, and returns those whose pods still wait."""
        raise_if_stopped(self._run.stop)
        nodes = set(map(_node, self._steps))
        to_evict = [victim.pod for step in self._steps for victim in step.victims] if before_evicting else None
        read = partial(self._present.chooser, nodes, self._run.holds.run, to_evict)
        chooser = self._run.deadline().retry(read)
        # The pods are read last. Another run places a pod before releasing its hold, so we see one or the other.
        steps, victims = [], dict[str, tuple[Victim, ...]]()
        for step in self._steps:
            victims[_node(step)] = (*victims.get(_node(step), ()), *step.victims)
            if not self._is_placed(step, pod := self._run.deadline().retry(partial(self._present.pod, step.pod))):
                # The victims of a member that has found another node may be needed by the next member on this one.
                steps.append(replace(step, pod=pod or step.pod, victims=victims.pop(_node(step))))
        held = {*self._run.holds.values, *self._later}
        if refusal := recheck(chooser, steps, held, before_evicting=before_evicting):
            raise StepFailedError(refusal)
        return chooser, steps

    def _is_placed(self, step: ReclaimStep, current: Pod | None) -> bool:
        """Notes the node of the step's pod if it has one now, and raises NotFoundError if the pod is gone."""
        if current is None and pod_id(step.pod) not in self._nodes:
            raise NotFoundError(f"the waiting pod is gone: {display_name(step.pod)} was deleted")
        if current and (node := node_of(current)):
            self._nodes[pod_id(step.pod)] = node
        return pod_id(step.pod) in self._nodes

    def _are_all_placed(self) -> bool:
        return all([self._is_placed(step, self._present.last_seen(step.pod)) for step in self._steps])  # noqa: C419

    def _protect_later_steps(self, chooser: NodeChooser, victims: Sequence[Pod]) -> None:
        """Holds now each node of a later step whose free room these victims' replacements would otherwise take."""
        unheld = [node for node in self._later if node not in self._run.holds.values]
        for node in nodes_open_to_replacements(chooser, victims, unheld):
            with suppress(PoolError):  # the step of that node will try again, and report it
                self._run.holds.take(node, self._later[node])

    def _evict(self, victim: Pod, step: ReclaimStep) -> None:
        was_sent = False

        def is_staying() -> bool:
            return (current := self._present.pod(victim)) is not None and not is_terminating(current)

        def attempt() -> None:
            nonlocal was_sent
            # Looking first also spares the budget, which an eviction with a stale UID would use up.
            if is_staying():
                was_sent = True
                self._run.writer.evict(victim)

        raise_if_stopped(self._run.stop)
        try:
            self._run.deadline().retry(attempt)
        except ClusterError as error:
            if was_sent and not is_rejection(error):  # it may have landed, and is counted as if it had
                self._evicted.add(pod_id(victim))
                self._run.tell(f"may have evicted {display_name(victim)} from {step.node}: no answer came")
            if not is_rejection(error) or is_staying():
                raise StepFailedError(refusal_for(error).prefixed(f"can't evict {display_name(victim)}: ")) from None
            return
        if was_sent:
            self._evicted.add(pod_id(victim))
            self._run.tell(f"evicted {display_name(victim)} from {step.node}")
            self._run.record_event(victim, "Reclaimed", f"Evicted to make room for {display_name(step.pod)}")

    def _wait_for_room(self, steps: Sequence[ReclaimStep]) -> None:
        going = [pod for step in steps for pod in (*step.leaving, *(victim.pod for victim in step.victims))]

        def are_gone() -> bool:
            going[:] = (pod for pod in going if (seen := self._present.last_seen(pod)) and not is_finished(seen))
            return self._are_all_placed() or not going

        if not are_gone():
            self._run.tell(f"waiting for {', '.join(map(display_name, going))} to leave")
        grace = max(map(grace_period_of, going), default=0) if self._run.waits_out_grace_periods else 0
        if not self._run.deadline(grace).wait_until(are_gone):
            names = ", ".join(map(display_name, going))
            text = f"timed out waiting for {names} to leave; run again now, before replacements take the room"
            raise StepFailedError(Refusal(RefusalCode.TIMEOUT, text, Hint.WAIT_LONGER))

    def _place(self, steps: Sequence[ReclaimStep]) -> None:
        """Hands over every pod, even after a failure or a request to stop, so that a gang is not left half placed."""
        failures = []
        for step in steps:
            try:
                self._retry_in_spite_of_stop(partial(self._hand_over, step))
            except PoolError as error:
                failures.append(refusal_for(error).prefixed(f"can't place {display_name(step.pod)}: "))
        try:
            is_done = not failures and self._run.deadline().wait_until(self._are_all_placed)
        except StepFailedError as error:
            failures.append(error.refusal)
        finally:
            if failures:
                self._short_deadline().wait_until(self._are_those_handed_over_placed)
            self._report_placed(steps)
        if failures and len(self._nodes) < len(self._steps):
            raise StepFailedError(failures[0])
        if not (failures or is_done):
            raise StepFailedError(self._why_not_scheduled(steps))

    def _retry_in_spite_of_stop(self, action: Callable[[], None]) -> None:
        try:
            self._run.deadline().retry(action)
        except ClusterError as error:
            if is_rejection(error) or not self._run.stop.requested:
                raise
            self._short_deadline().retry(action)

    def _short_deadline(self) -> Deadline:
        return Deadline(_HANDOVER_SECONDS, Stop(), self._run.tell)

    def _are_those_handed_over_placed(self) -> bool:
        for step in self._steps:
            if (seen := self._present.last_seen(step.pod)) and (node := node_of(seen)):
                self._nodes[pod_id(step.pod)] = node
        return self._handed_over <= self._nodes.keys()

    def _hand_over(self, step: ReclaimStep) -> None:
        run, key = self._run, pod_id(step.pod)
        if self._is_placed(step, current := self._present.pod(step.pod)) or current is None:
            return
        if (value := run.holds.values.get(_node(step))) is None:  # a run that is slow to stop has its holds removed
            raise StepFailedError(Refusal(RefusalCode.HOLD_LOST, f"our hold on {step.node} was removed"))
        self._handed_over.add(key)
        try:
            if step.placing is Placing.BY_BINDING:
                run.writer.bind(current, _node(step))
                self._nodes[key] = _node(step)
            elif (toleration := hold_toleration(value)) not in _tolerations(current):
                run.writer.tolerate(current, toleration)
        except ApiError as error:
            if not (is_rejection(error) and self._is_placed(step, self._present.pod(step.pod))):
                raise

    def _report_placed(self, steps: Sequence[ReclaimStep]) -> None:
        for step in steps:
            if node := self._nodes.get(pod_id(step.pod)):
                self._run.tell(f"placed {display_name(step.pod)} on {node}")
                self._run.record_event(step.pod, "Placed", f"Placed on {node}")
                if held := self._present.watched.last_seen(kinds.NODE, "", _node(step)):
                    self._run.record_event(held, "Reclaimed", f"Held to place {display_name(step.pod)}")

    def _why_not_scheduled(self, steps: Sequence[ReclaimStep]) -> Refusal:
        pod = next(step.pod for step in steps if pod_id(step.pod) not in self._nodes)
        conditions = value_at(self._present.pod(pod), "status", "conditions") or ()
        said = next((each.get("message") for each in conditions if each.get("type") == "PodScheduled"), None)
        text = f"there was room for {display_name(pod)}, but the scheduler did not place it"
        return Refusal(RefusalCode.NOT_SCHEDULED, f"{text}; it says: {said}" if said else text)

    def _with_account_of_gang(self, refusal: Refusal) -> Refusal:
        if len(self._steps) == 1:
            return refusal
        if not (self._evicted or self._nodes):
            return refusal.prefixed("nothing was evicted for its gang, and none of it was placed: ")
        evicted = f"{counted(len(self._evicted), 'eviction')} had been made"
        placed = f"{len(self._nodes)} of the {len(self._steps)} waiting pods of its gang had been placed"
        return Refusal(refusal.code, f"when {evicted} and {placed}, this went wrong: {refusal.text}", *refusal.advice)

    def _result(self, step: ReclaimStep, refusal: Refusal | None) -> ReclaimStep:
        evicted = tuple(victim for victim in step.victims if pod_id(victim.pod) in self._evicted)
        if (node := self._nodes.get(pod_id(step.pod))) is None:
            assert refusal
            return step.as_failed(refusal, evicted)
        is_as_planned = node == step.node and pod_id(step.pod) in self._handed_over
        reason = step.reason if is_as_planned else Message(f"it was bound to {node} meanwhile")
        return replace(step, node=node, reason=reason, victims=evicted)


def _node(step: ReclaimStep) -> str:
    assert step.node
    return step.node


def _tolerations(pod: Pod) -> list[Toleration]:
    return pod["spec"].get("tolerations", [])
