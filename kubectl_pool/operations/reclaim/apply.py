"""Carries out a plan to reclaim: hold the node, evict, wait, check again, bind, release.

Evicting alone does not work: the victims' replacements take the room as soon as the first victim has gone.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from kubectl_pool.cluster.errors import AnswerLostError, ApiError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.holds import Holds
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.fields import STANDING
from kubectl_pool.core.metadata import name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Object, Pod
from kubectl_pool.core.pods import display_name, is_finished, is_terminating, node_of
from kubectl_pool.model.hold import hold_on
from kubectl_pool.model.reclaim_plan import ReclaimPlan, ReclaimStep, StepOutcome, Victim
from kubectl_pool.operations.reclaim.plan import ReclaimRequest
from kubectl_pool.operations.stop import Stop

_POLL = 0.25


class _AlreadyPlacedError(PoolError):
    def __init__(self, node: str) -> None:
        super().__init__(f"it was bound to {node} meanwhile")
        self.node = node


def rehearse(cluster: LiveCluster, plan: ReclaimPlan) -> ReclaimPlan:
    """Has the server check each eviction and binding, and carry out none."""
    writer = Writer(cluster, dry_run=True)

    def rehearsed(step: ReclaimStep) -> ReclaimStep:
        try:
            for victim in step.victims:
                writer.evict(victim.pod)
            if step.node:
                writer.bind(step.pod, step.node)
        except PoolError as error:
            return replace(step, outcome=StepOutcome.FAILED, reason=str(error), victims=())
        return step

    return replace(plan, steps=[rehearsed(step) for step in plan.steps])


@dataclass
class Reclaimer:
    cluster: LiveCluster
    request: ReclaimRequest
    timeout: float
    """For each step's victims to go. 0 waits for ever."""
    stop: Stop
    tell: Callable[[str], None]
    problems: list[str] = field(default_factory=list)
    """Holds that could not be removed."""
    _warnings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._writer = Writer(self.cluster)
        self._holds = Holds(self.cluster, self._writer, self.request.pool)

    def carry_out(self, plan: ReclaimPlan) -> ReclaimPlan:
        steps = list(plan.steps)
        with self._holds:
            # All nodes are held from the start, or the replacements of one step would take the room of the next.
            not_held = self._hold(plan.placing)
            # Only now, so that a dead run's hold passes to us with no unreadable in which its room could be taken.
            self._clear(plan.expired_holds)
            for index, step in enumerate(steps):
                if step.node and step.outcome is StepOutcome.PLACED:
                    steps[index] = self._perform(step, not_held.get(step.node))
                    if all(later.node != step.node for later in steps[index + 1 :]):
                        self._holds.release(step.node)
        for node, error in self._holds.stuck.items():
            self.problems.append(f"{node} is still held: {error}; the next reclaim clears it")
        return replace(plan, steps=steps, warnings=[*plan.warnings, *self._warnings.values(), *self.problems])

    def _clear(self, nodes: Sequence[str]) -> None:
        for node in nodes:
            try:
                self._holds.clear_expired(node)
                self.tell(f"cleared the expired hold on {node}")
            except PoolError as error:
                self.problems.append(f"can't clear the expired hold on {node}: {error}")

    def _hold(self, steps: Sequence[ReclaimStep]) -> dict[str, PoolError]:
        failures = {}
        for node in sorted({step.node for step in steps if step.node}):
            try:
                self._heed_stop()
                self._holds.take(node, [display_name(step.pod) for step in steps if step.node == node])
            except PoolError as error:
                failures[node] = error
        return failures

    def _perform(self, step: ReclaimStep, not_held: PoolError | None) -> ReclaimStep:
        assert step.node
        evicted: list[Victim] = []
        try:
            if not_held:
                raise not_held
            if step.victims or step.leaving:
                self._confirm(step, step.node, waits=True)
                for victim in step.victims:
                    evicted += [victim] if self._evict(victim.pod, step) else []
                self._wait_until_clear(step, step.node)
            node = self._confirm(step, step.node, waits=False)
            self._bind(step.pod, node)
        except _AlreadyPlacedError as placed:
            return replace(step, node=placed.node, reason=str(placed), victims=tuple(evicted))
        except PoolError as error:
            return replace(step, outcome=StepOutcome.FAILED, reason=str(error), victims=tuple(evicted))
        return replace(step, victims=tuple(evicted))

    def _confirm(self, step: ReclaimStep, node: str, *, waits: bool) -> Object:
        """On a fresh reading of the whole cluster. Returns the node."""
        self._heed_stop()
        snapshot = self.request.read(self.cluster)
        # The pod is read last: another run binds it before releasing its hold, so we see one or the other.
        pod = self._still_waiting(step.pod)
        held = snapshot.nodes.get(node)
        if not (held and (hold := hold_on(held)) and hold.run == self._holds.run):
            raise PoolError(f"{node} is gone, or our hold on it was removed")
        planner = self.request.planner(snapshot, self._holds.run)
        planner.confirm(pod, node, [victim.pod for victim in step.victims] if waits else [], waits=waits)
        return held

    def _still_waiting(self, pod: Pod) -> Pod:
        current = self._current(pod)
        if current is None:
            raise PoolError("the waiting pod is gone")
        if node := node_of(current):
            raise _AlreadyPlacedError(node)
        return current

    def _evict(self, victim: Pod, step: ReclaimStep) -> bool:
        """False if it was going or gone already."""
        self._heed_stop()
        # Looking first also spares the budget, which an eviction with a stale UID would use up.
        if not self._is_staying(victim):
            return False
        try:
            self._writer.evict(victim)
        except (ApiError, AnswerLostError) as error:
            if self._is_staying(victim):
                raise PoolError(f"can't evict {display_name(victim)}: {error}") from None
        self.tell(f"evicted {display_name(victim)} from {step.node}")
        self._event(victim, "Reclaimed", f"Evicted to make room for {display_name(step.pod)}")
        return True

    def _wait_until_clear(self, step: ReclaimStep, node: str) -> None:
        going = {uid_of(pod) for pod in (*step.leaving, *(victim.pod for victim in step.victims))}
        deadline, told = time.monotonic() + self.timeout, ""
        while True:
            pods = self.cluster.list(kinds.POD, None, STANDING, field_selector=f"spec.nodeName={node}")
            left = ", ".join(display_name(pod) for pod in pods if uid_of(pod) in going and not is_finished(pod))
            if not left:
                return
            if left != told:
                self.tell(f"waiting for {(told := left)} to leave {node}")
            if self.timeout and time.monotonic() > deadline:
                raise PoolError(f"timed out waiting for {left} to leave; run again once they have, or raise --timeout")
            self._still_waiting(step.pod)
            self.stop.sleep(_POLL)
            self._heed_stop()

    def _bind(self, pod: Pod, node: Object) -> None:
        try:
            self._writer.bind(pod, name_of(node))
        except (ApiError, AnswerLostError) as error:
            self._still_waiting(pod)
            raise PoolError(f"can't bind it: {error}") from None
        self.tell(f"bound {display_name(pod)} to {name_of(node)}")
        self._event(pod, "Placed", f"Bound to {name_of(node)}")
        self._event(node, "Reclaimed", f"Held to place {display_name(pod)}")

    def _event(self, obj: Object, reason: str, message: str) -> None:
        try:
            self._writer.record_event(obj, reason, f"{message}, by kubectl pool reclaim {self.request.pool}")
        except PoolError as error:
            self._warnings.setdefault("events", f"can't record events: {error}")

    def _is_staying(self, pod: Pod) -> bool:
        return (current := self._current(pod)) is not None and not is_terminating(current)

    def _current(self, pod: Pod) -> Pod | None:
        current: Pod | None = self.cluster.get(kinds.POD, namespace_of(pod), name_of(pod))
        return current if current and uid_of(current) == uid_of(pod) else None

    def _heed_stop(self) -> None:
        if self.stop.requested:
            raise PoolError("interrupted")
