"""Reclaims again and again, for as long as it is left running."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import display_name, pod_id
from kubectl_pool.model.reclaim_plan import ReclaimPlan, StepOutcome
from kubectl_pool.model.refusal import RefusalCode, code_of
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.reclaim.apply import Reclaimer
from kubectl_pool.operations.reclaim.pacing import BackOffs, Pace, RecentEvictions, WaitingTimes, workload_name
from kubectl_pool.operations.reclaim.plan import ReclaimRequest, plan_reclaim, read_for_reclaim
from kubectl_pool.operations.reclaim.present_state import PresentState
from kubectl_pool.operations.reclaim.server_check import checked_by_server
from kubectl_pool.operations.write.run import Run

_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0
_IDLE_TIMES = 2
"""How many times as long as planning took we pause afterwards, so that a busy cluster can't keep a core busy."""


class ContinuousReclaim:
    """Follows the cluster, and carries out a plan for each pool whenever that has something to do."""

    def __init__(self, live: LiveCluster, pace: Pace, timeout: float, run: Run) -> None:
        self._live, self._watched = live, WatchedCluster(live)
        self._pace, self._timeout, self._run = pace, timeout, run
        self._log, self._now = run.tell, run.clock.monotonic
        self._evictions, self._back_offs, self._waiting = RecentEvictions(), BackOffs(), WaitingTimes()
        self._logged: dict[object, set[object]] = {}
        """What was last found to be so of each pool, which is not logged again while it lasts."""
        self._next_due = 0.0

    def run(self, requests: Sequence[ReclaimRequest]) -> None:
        """Returns once the run is asked to stop. Only a failure to read the cluster at the start is raised."""
        read = partial(read_for_reclaim, self._watched, requests[0].rules, [request.pool for request in requests])
        read()
        pools = ", ".join(request.pool.name for request in requests)
        self._log(f"reclaiming {pools} in {self._live.description} for pods that have waited {self._pace.grace:g} s")
        pause = 0.0
        while self._run.sleep(pause):
            self._log_once(None, {each: f"warning: {each}" for each in self._watched.staleness_warnings()})
            pause = _SHORTEST_PAUSE
            if self._watched.staleness_warnings() or not (
                self._watched.changed.is_set() or self._now() >= self._next_due
            ):
                continue
            self._watched.changed.clear()
            self._next_due, started = self._now() + _LONGEST_PAUSE, time.thread_time()
            for request in requests:
                try:
                    self._reclaim(read(), request)
                except PoolError as error:
                    self._log_once(request.pool.name, {str(error): f"error: {error}"})
            self._waiting.end_pass()
            self._watched.stop_unused()
            pause = max(pause, _IDLE_TIMES * (time.thread_time() - started))

    def _reclaim(self, snapshot: Snapshot, request: ReclaimRequest) -> None:
        left = self._pace.evictions_per_hour - self._evictions.count(self._now())
        is_capped = left < request.limits.max_evictions
        if is_capped:
            request = replace(request, limits=replace(request.limits, max_evictions=max(left, 0)))

        plan = plan_reclaim(snapshot, request, is_due=self._is_due)
        if plan.served or plan.expired_holds:
            present = PresentState(self._live, self._watched, request)
            reclaimer = Reclaimer(present, self._run, self._timeout, waits_out_grace_periods=True)
            self._log_losses(plan := checked_by_server(self._live, plan, request.pool.name))
            plan = reclaimer.carry_out(plan)
            self._evictions.add(sum(len(step.victims) for step in plan.steps), self._now())
        self._log_unserved(request.pool.name, plan, is_capped=is_capped)
        for workload in {workload_name(step.pod) for step in plan.steps if step.outcome is StepOutcome.FAILED}:
            self._log(f"leaving {workload} alone for {self._back_offs.begin(workload, self._now()):g} s")

    def _is_due(self, pod: Pod) -> bool:
        """Whether the pod may be served now. If it may only later, the run is made to look again then."""
        due = max(self._waiting.since(pod, self._run.clock) + self._pace.grace, self._back_offs.end(workload_name(pod)))
        if due > self._now():
            self._next_due = min(self._next_due, due)
            return False
        return True

    def _log_losses(self, plan: ReclaimPlan) -> None:
        gangs = (victim.gang for step in plan.served for victim in step.victims if victim.gang)
        for text in dict.fromkeys(f"about to break up, in {gang.namespace}, {gang}" for gang in gangs):
            self._log(text)

    def _log_unserved(self, pool: str, plan: ReclaimPlan, *, is_capped: bool) -> None:
        lines: dict[object, str] = {each.text: f"warning: {each.text}" for each in (*plan.warnings, *plan.holds_left)}
        lines |= {each: f"warning: can't read {each.resource}: {each.reason}" for each in plan.unreadable}
        for step in plan.steps:
            if step.outcome is StepOutcome.FAILED:
                self._log(f"failed {display_name(step.pod)}: {code_of(step.reason)}: {step.reason.text}")
            elif code := code_of(step.reason):
                made = self._evictions.count(self._now())
                cap = f", and {made} of the {self._pace.evictions_per_hour} for an hour have been made"
                why = step.reason.text + (cap if is_capped and code is RefusalCode.EVICTION_LIMIT else "")
                lines[pod_id(step.pod), code] = f"{step.outcome.lower()} {display_name(step.pod)}: {code}: {why}"
        self._log_once(pool, lines)

    def _log_once(self, topic: object, lines: Mapping[Any, str]) -> None:
        """Logs those of the lines whose keys the last call for this topic did not have."""
        for key, line in lines.items():
            if key not in self._logged.get(topic, ()):
                self._log(line)
        self._logged[topic] = set(lines)
