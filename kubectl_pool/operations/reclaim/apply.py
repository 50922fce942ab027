"""Carries out a plan to reclaim, one waiting pod or gang after another, and leaves no hold behind."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain

from kubectl_pool.cluster.live.holds import LEASE, Holds
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.errors import PoolError
from kubectl_pool.model.messages import Message
from kubectl_pool.model.reclaim_plan import ReclaimPlan, ReclaimStep, StepOutcome, holds_for
from kubectl_pool.operations.reclaim.evictor import Evictor
from kubectl_pool.operations.reclaim.group_run import GroupRun, RunContext
from kubectl_pool.operations.reclaim.present_state import PresentState
from kubectl_pool.operations.reclaim.server_check import holds_not_cleared
from kubectl_pool.operations.write.events import Events
from kubectl_pool.operations.write.run import Run


class Reclaimer:
    """Carries out one plan on a live cluster."""

    def __init__(self, present: PresentState, run: Run, timeout: float) -> None:
        """`timeout` is the seconds that each wait may take, for victims, the scheduler or the server. 0 is for ever."""
        pool, writer = present.request.pool.name, Writer(present.live)
        self._run, self._holds = run, Holds(present.live, writer, pool, run.clock)
        self._events = Events(writer, f"kubectl pool reclaim {pool}")
        evictor = Evictor(present.live, writer, self._events, run, timeout)
        self._context = RunContext(run, present, writer, self._holds, evictor, self._events, timeout)
        self._release_failures: dict[str, PoolError] = {}

    def carry_out(self, plan: ReclaimPlan) -> ReclaimPlan:
        """Returns the plan with what really happened. A group that fails does not stop the next."""
        stop, groups, steps = self._run.stop, plan.groups, list[ReclaimStep]()
        stop.clean_up, stop.left_behind = lambda: self._release(self._holds.values), self._still_held
        self._holds.start_renewing()
        try:
            # An expired hold on a node that we need is taken over, so that the node is never without one.
            needed = {step.node for step in plan.served}
            holds_left = holds_not_cleared(
                (node for node in plan.expired_holds if node not in needed), self._clear_expired
            )
            for index, group in enumerate(groups):
                if group[0].outcome is StepOutcome.PLACED:
                    later = {each.node: each.pods for each in holds_for(chain(*groups[index + 1 :]))}
                    group = GroupRun(self._context, group, later).results()
                    # A node that a later step needs stays held, or replacements would take the room that is left.
                    self._release(self._holds.values.keys() - later.keys())
                steps += group
        finally:
            self._release(self._holds.values)
            self._holds.stop_renewing()
        for node in self._holds.values:
            holds_left.append(
                Message(f"{node} is still held: {self._release_failures[node]}; the next reclaim clears it")
            )
        return replace(plan, steps=steps, warnings=[*plan.warnings, *self._events.warnings], holds_left=holds_left)

    def _release(self, nodes: Iterable[str]) -> None:
        deadline = self._context.deadline()
        for node in sorted(nodes):
            try:
                deadline.retry(partial(self._holds.release, node))
            except PoolError as error:
                self._release_failures[node] = error

    def _still_held(self) -> str | None:
        nodes = ", ".join(sorted(self._holds.values))
        return f"still held: {nodes}; the next reclaim clears that after {LEASE.seconds} s" if nodes else None

    def _clear_expired(self, node: str) -> None:
        if self._context.deadline().retry(partial(self._holds.clear_expired, node)):
            self._run.tell(f"cleared the expired hold on {node}")
