"""Carries out a plan to reclaim. It holds the nodes, and for each waiting pod evicts, waits, checks and binds.

Evicting alone does not work: the victims' replacements take the room as soon as the first victim has gone.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kubectl_pool.cluster.errors import AnswerLostError, ApiError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.holds import Holds
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import NotFoundError, PoolError
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Node, Object, Pod
from kubectl_pool.core.pods import display_name, is_finished, is_terminating, node_of, pod_id
from kubectl_pool.engine.pools.membership import STANDING_FIELDS, Membership
from kubectl_pool.engine.reclaim.node_choice import NodeChooser
from kubectl_pool.engine.reclaim.recheck import recheck_before_binding, recheck_before_evicting
from kubectl_pool.model.hold import hold_on
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.reclaim_plan import ReclaimPlan, ReclaimStep, StepOutcome, Victim
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.reclaim.plan import ReclaimRequest, read_for_reclaim, without_void_holds
from kubectl_pool.operations.write.failures import StepFailedError, refusal_for
from kubectl_pool.operations.write.stop import Stop

_POLL_SECONDS = 0.25


class _BoundMeanwhileError(PoolError):
    """The scheduler, or another run, has bound the waiting pod, so the rest of its step is not needed."""

    def __init__(self, node: str) -> None:
        super().__init__(f"it was bound to {node} meanwhile")
        self.node = node


@dataclass
class Reclaimer:
    """Carries out one plan on a live cluster."""

    cluster: LiveCluster
    request: ReclaimRequest
    timeout: float
    """The seconds to wait for the victims of each step to go. 0 waits for ever."""
    stop: Stop
    tell: Callable[[str], None]

    def __post_init__(self) -> None:
        self._writer = Writer(self.cluster)
        self._holds = Holds(self.cluster, self._writer, self.request.pool.name)
        self._event_failures: list[Message] = []

    def carry_out(self, plan: ReclaimPlan) -> ReclaimPlan:
        """Returns the plan with what really happened. A step that fails does not stop the next."""
        steps = list(plan.steps)
        with self._holds:
            # All nodes are held from the start, or the replacements of one step would take the room of the next.
            not_held = self._hold(plan.placing)
            # Expired holds are cleared only now, so that a node we need is never without a hold.
            holds_left = self._clear_expired(plan.expired_holds)
            for index, step in enumerate(steps):
                if step.node and step.outcome is StepOutcome.PLACED:
                    refusal = not_held.get(step.node)
                    steps[index] = failed(step, refusal) if refusal else self._perform(step, step.node)
                    if all(later.node != step.node for later in steps[index + 1 :]):
                        self._holds.release(step.node)
        for node, error in self._holds.not_released.items():
            holds_left.append(Message(f"{node} is still held: {error}; the next reclaim clears it"))
        return replace(plan, steps=steps, warnings=[*plan.warnings, *self._event_failures[:1]], holds_left=holds_left)

    def _hold(self, steps: Sequence[ReclaimStep]) -> dict[str, Refusal]:
        """Holds the nodes of the steps, and returns why some could not be held."""
        failures = {}
        for node in sorted({step.node for step in steps if step.node}):
            try:
                self._raise_if_stopped()
                self._holds.take(node, [display_name(step.pod) for step in steps if step.node == node])
            except PoolError as error:
                failures[node] = refusal_for(error)
        return failures

    def _clear_expired(self, nodes: Sequence[str]) -> list[Message]:
        """Removes the expired holds on the nodes, and returns a message for each that stays."""
        failures = []
        for node in nodes:
            try:
                self._holds.clear_expired(node)
                self.tell(f"cleared the expired hold on {node}")
            except PoolError as error:
                failures.append(Message(f"can't clear the expired hold on {node}: {error}"))
        return failures

    def _perform(self, step: ReclaimStep, node: str) -> ReclaimStep:
        evicted: list[Victim] = []
        try:
            if step.victims or step.leaving:
                chooser, pod, _ = self._read_again(step.pod, node)
                _raise_if(recheck_before_evicting(chooser, pod, node, [victim.pod for victim in step.victims]))
                for victim in step.victims:
                    evicted += [victim] if self._evict(victim.pod, step) else []
                self._wait_until_gone(step, node)
            chooser, pod, held = self._read_again(step.pod, node)
            _raise_if(recheck_before_binding(chooser, pod, node))
            self._bind(step.pod, held)
        except _BoundMeanwhileError as bound:
            return replace(step, node=bound.node, reason=Message(str(bound)), victims=tuple(evicted))
        except PoolError as error:
            return failed(step, refusal_for(error), evicted)
        return replace(step, victims=tuple(evicted))

    def _read_again(self, pod: Pod, node: str) -> tuple[NodeChooser, Pod, Node]:
        """Reads the whole cluster afresh, and returns it with the pod, which still waits, and the node, still held."""
        self._raise_if_stopped()
        snapshot = read_for_reclaim(self.cluster, self.request)
        # The pod is read last. Another run binds it before releasing its hold, so we see one or the other.
        pod = self._still_waiting(pod)
        held = snapshot.nodes.get(node)
        if not (held and (hold := hold_on(held)) and hold.run == self._holds.run):
            raise StepFailedError(Refusal(RefusalCode.HOLD_LOST, f"{node} is gone, or our hold on it was removed"))
        membership = Membership(self.request.policy, without_void_holds(snapshot, self._holds.run))
        return NodeChooser(membership, self.request.pool, self.request.limits), pod, held

    def _still_waiting(self, pod: Pod) -> Pod:
        """Returns the pod as it is now, and raises if it is gone or has a node."""
        current = self._current(pod)
        if current is None:
            raise NotFoundError("the waiting pod is gone")
        if node := node_of(current):
            raise _BoundMeanwhileError(node)
        return current

    def _evict(self, victim: Pod, step: ReclaimStep) -> bool:
        """Evicts the pod. Returns False if it was terminating or gone already."""
        self._raise_if_stopped()
        # Looking first also spares the budget, which an eviction with a stale UID would use up.
        if not self._is_staying(victim):
            return False
        try:
            self._writer.evict(victim)
        except (ApiError, AnswerLostError) as error:
            if self._is_staying(victim):
                raise StepFailedError(refusal_for(error).prefixed(f"can't evict {display_name(victim)}: ")) from None
        self.tell(f"evicted {display_name(victim)} from {step.node}")
        self._record_event(victim, "Reclaimed", f"Evicted to make room for {display_name(step.pod)}")
        return True

    def _wait_until_gone(self, step: ReclaimStep, node: str) -> None:
        going = {pod_id(pod) for pod in (*step.leaving, *(victim.pod for victim in step.victims))}
        deadline, told = time.monotonic() + self.timeout, ""
        while True:
            pods = self.cluster.list(kinds.POD, None, STANDING_FIELDS, field_selector=f"spec.nodeName={node}")
            left = ", ".join(display_name(pod) for pod in pods if pod_id(pod) in going and not is_finished(pod))
            if not left:
                return
            if left != told:
                self.tell(f"waiting for {(told := left)} to leave {node}")
            if self.timeout and time.monotonic() > deadline:
                text = f"timed out waiting for {left} to leave; run again once they have"
                raise StepFailedError(Refusal(RefusalCode.TIMEOUT, text, Hint.WAIT_LONGER))
            self._still_waiting(step.pod)
            self.stop.sleep(_POLL_SECONDS)
            self._raise_if_stopped()

    def _bind(self, pod: Pod, node: Object) -> None:
        try:
            self._writer.bind(pod, name_of(node))
        except (ApiError, AnswerLostError) as error:
            self._still_waiting(pod)
            raise StepFailedError(refusal_for(error).prefixed("can't bind it: ")) from None
        self.tell(f"bound {display_name(pod)} to {name_of(node)}")
        self._record_event(pod, "Placed", f"Bound to {name_of(node)}")
        self._record_event(node, "Reclaimed", f"Held to place {display_name(pod)}")

    def _record_event(self, obj: Object, reason: str, message: str) -> None:
        try:
            self._writer.record_event(obj, reason, f"{message}, by kubectl pool reclaim {self.request.pool.name}")
        except PoolError as error:
            self._event_failures.append(Message(f"can't record events: {error}"))

    def _is_staying(self, pod: Pod) -> bool:
        return (current := self._current(pod)) is not None and not is_terminating(current)

    def _current(self, pod: Pod) -> Pod | None:
        """Returns the pod as it is now, or None if it is gone, even if another pod has taken its name."""
        current: Pod | None = self.cluster.get(kinds.POD, namespace_of(pod), name_of(pod))
        return current if current and pod_id(current) == pod_id(pod) else None

    def _raise_if_stopped(self) -> None:
        if self.stop.requested:
            raise StepFailedError(Refusal(RefusalCode.INTERRUPTED, "interrupted"))


def failed(step: ReclaimStep, refusal: Refusal, evicted: Sequence[Victim] = ()) -> ReclaimStep:
    """Returns the step as Failed, with the victims that were evicted before it failed."""
    return replace(step, outcome=StepOutcome.FAILED, reason=refusal, victims=tuple(evicted))


def _raise_if(refusal: Refusal | None) -> None:
    if refusal:
        raise StepFailedError(refusal)
