"""One cycle of `reclaim` for one pool. It never waits: a job goes as far as it can, and a later cycle takes it up."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import PodId, display_name, is_terminating, node_of, pod_id
from kubectl_pool.core.times import parse_time
from kubectl_pool.engine.placing.job import Job
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.reclaim.begun import BegunJob, take_up
from kubectl_pool.engine.reclaim.bystanders import bystanders
from kubectl_pool.engine.reclaim.planner import Planner
from kubectl_pool.model.hold import hold_toleration
from kubectl_pool.model.messages import Message
from kubectl_pool.model.reclaim_plan import ReclaimPlan, ReclaimStep, StepOutcome, holds_for
from kubectl_pool.model.refusal import Refusal, RefusalCode, code_of
from kubectl_pool.model.resident import ReclaimPace
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.reclaim.evictor import Evictor
from kubectl_pool.operations.reclaim.group_run import GroupRun, RunContext, not_scheduled
from kubectl_pool.operations.reclaim.plan import (
    ReclaimRequest,
    has_waiting_pods,
    nodes_with_expired_holds,
    without_void_holds,
)
from kubectl_pool.operations.reclaim.present_state import PresentState
from kubectl_pool.operations.reclaim.server_check import checked_by_server, holds_not_cleared
from kubectl_pool.operations.resident.hourly_cap import HourlyCap
from kubectl_pool.operations.resident.pauses import begin_pause, paused_until, workload_name
from kubectl_pool.operations.resident.refusals import Refusals
from kubectl_pool.operations.resident.term import Term
from kubectl_pool.operations.resident.waiting_times import WaitingTimes
from kubectl_pool.operations.write.events import Events
from kubectl_pool.operations.write.failures import refusal_for

_RETRY_SECONDS = 2
_NO_FAULT_OF_THE_WORKLOAD = (
    *(RefusalCode.INTERRUPTED, RefusalCode.SERVER_UNAVAILABLE, RefusalCode.ANSWER_LOST),
    *(RefusalCode.EVICTION_LIMIT, RefusalCode.EVICTIONS_SUSPENDED),
)
"""After a failure with one of these codes the job keeps its holds, and is tried again at once."""


class Cycle(NamedTuple):
    """What one cycle works from."""

    snapshot: Snapshot
    read_again: Callable[[], Snapshot]
    rules: RuleSet
    pools: Collection[str]
    """All the pools that the process was started for."""
    why_not_evict: str | None


class Reclaiming:
    """The cycles of one term."""

    def __init__(self, term: Term, pace: ReclaimPace) -> None:
        self._term, self._pace, self._process = term, pace, term.process
        self._state, self._now, self._tell = term.process.state, term.process.run.clock.now, term.process.run.tell
        self._waiting, self._refusals = WaitingTimes(), Refusals(term)
        self._stalled_since: dict[PodId, datetime] = {}
        """For the first pod of each begun job, from when the timeout runs."""

    def cap(self, pools: Collection[str]) -> HourlyCap:
        return HourlyCap(self._pace.evictions_per_hour, self._term.pool, pools, self._now())

    def cycle(self, cycle: Cycle) -> None:
        term, snapshot, context = self._term, cycle.snapshot, self._context(cycle)
        view = ClusterView(cycle.rules, without_void_holds(snapshot, term.holds.run))
        self._report_placed(context, snapshot)
        begun, steps, planner = list[BegunJob](), list[ReclaimStep](), None
        if has_waiting_pods(snapshot):
            planner = Planner(view, context.present.request.pool, context.present.request.limits)
            # 1. The jobs that have nodes held for them keep those, until their time is up.
            jobs = [job for job in planner.jobs(planner.waiting) if not self._is_paused(job)]
            begun = take_up(planner.state, jobs, term.held.values())
            # 2. The other jobs that have waited long enough are planned around them.
            has_begun = {pod_id(step.pod) for job in begun for step in job.steps}
            steps = planner.steps([job for job in jobs if self._is_due(job) and pod_id(job.pods[0]) not in has_begun])
        self._waiting.end_cycle()
        self._note_first_in_line(planner.first_in_line if planner else None, cycle)
        begun, overdue = self._without_overdue(begun)
        plan = checked_by_server(self._process.live, ReclaimPlan(steps, snapshot.now), term.pool, term.holds.run)
        # 3. Just the nodes of those jobs are held.
        going_on = [*(step for job in begun for step in job.steps), *plan.served]
        not_held = term.hold_only(holds_for(going_on), snapshot)
        # 4. The jobs that fit by now go to the scheduler, and the victims of the new ones are evicted.
        results = [step for job in begun if job.fits_now for step in self._handed_over(context, job.steps)]
        results += (step for group in plan.groups for step in self._evicted(context, group, not_held, cycle))
        # 5. A node that is held for long is opened to the pods that are in nobody's way there.
        if planner:
            self._let_in_bystanders(planner, {s.node or "" for job in begun for s in job.steps if s.leaving})
        self._pause_after_failures(results := [*overdue, *results])
        self._refusals.report([self._with_cause_of_limit(step, cycle) for step in results], context.events)
        problems = [Message(f"can't change the hold on {node}: {error}") for node, error in not_held.items()]
        problems += self._clear_expired_holds(view, snapshot)
        self._warn(view, [*plan.warnings, *context.events.warnings, *problems], retries=bool(problems))

    def give_up(self, cycle: Cycle) -> None:
        """Lets go of all that is kept for the pool, since the rules no longer have it."""
        self._note_first_in_line(None, cycle)
        if self._term.hold_only([], cycle.snapshot):
            self._look_again_soon()

    def _context(self, cycle: Cycle) -> RunContext:
        term, process, limits, cap = self._term, self._process, self._pace.limits, self.cap(cycle.pools)
        if cycle.why_not_evict:
            limits = replace(limits, max_evictions=0)
        else:
            now, later = (min(limits.max_evictions, each) for each in (cap.left(self._state.last), cap.most))
            limits = replace(limits, max_evictions=now, most_in_a_later_plan=later)
        request = ReclaimRequest(cycle.rules, cycle.rules.pool_named(term.pool), limits)
        present = PresentState(process.live, process.watched, request, cycle.read_again)
        events = Events(term.writer, f"kubectl pool reclaim {term.pool}")
        evictor = Evictor(process.live, term.writer, events, process.run, _RETRY_SECONDS)
        return RunContext(process.run, present, term.writer, term.holds, evictor, events, _RETRY_SECONDS)

    def _report_placed(self, context: RunContext, snapshot: Snapshot) -> None:
        for hold in self._term.held.values():
            for namespace, _, name in (each.partition("/") for each in hold.pods):
                if (pod := snapshot.pods.get(name, namespace)) and (node := node_of(pod)):
                    context.report_placed(pod, node, hold.node)

    def _is_paused(self, job: Job) -> bool:
        return self._is_ahead(
            max(filter(None, (paused_until(pod, self._state.last) for pod in job.pods)), default=None)
        )

    def _is_due(self, job: Job) -> bool:
        since = max(self._waiting.since(pod, self._now()) for pod in job.pods)
        return not self._is_ahead(since + timedelta(seconds=self._pace.grace))

    def _is_ahead(self, time: datetime | None) -> bool:
        """Whether the time is yet to come. If so, there will be a cycle then."""
        if time is None or time <= self._now():
            return False
        self._process.look_again_at(time)
        return True

    def _note_first_in_line(self, job: Job | None, cycle: Cycle) -> None:
        """The leaders of other pools learn from the state that the next evictions are spoken for."""
        stored, name = self._state.last.first_in_line.get(self._term.pool), workload_name(job.pods[0]) if job else None
        if name != (stored.job if stored else None) and not cycle.why_not_evict:
            with suppress(PoolError):
                self._state.update(self._term.writer, partial(self.cap(cycle.pools).put_first, name))
                self._process.look_again_at(self._now())

    def _without_overdue(self, begun: Sequence[BegunJob]) -> tuple[list[BegunJob], list[ReclaimStep]]:
        """Returns the jobs that still have time, and the steps of the others as Failed."""
        in_time, failed, before, self._stalled_since = [], list[ReclaimStep](), self._stalled_since, {}
        for job in begun:
            key, leaving = pod_id(job.steps[0].pod), [pod for step in job.steps for pod in step.leaving]
            deadlines = filter(None, (parse_time(pod["metadata"].get("deletionTimestamp")) for pod in leaving))
            since = max(deadlines, default=min(before.get(key, self._now()), self._now()))
            if not self._pace.timeout or self._is_ahead(since + timedelta(seconds=self._pace.timeout)):
                self._stalled_since[key] = since
                in_time.append(job)
            else:
                failed += (step.as_failed(_why_overdue(job, leaving)) for step in job.steps)
        return in_time, failed

    def _handed_over(self, context: RunContext, steps: Sequence[ReclaimStep]) -> Sequence[ReclaimStep]:
        if all(self._tolerates_hold(step.pod, step.node or "") for step in steps):
            return steps
        try:
            GroupRun(context, steps, {}).hand_over()
        except PoolError as error:
            if (refusal := refusal_for(error)).code is RefusalCode.SERVER_REFUSED:
                return [step.as_failed(refusal) for step in steps]
            self._look_again_soon()  # the cluster has changed since the snapshot, so the next cycle knows better
        return steps

    def _evicted(
        self, context: RunContext, steps: Sequence[ReclaimStep], not_held: Mapping[str, PoolError], cycle: Cycle
    ) -> Sequence[ReclaimStep]:
        def count(victims: Sequence[Pod]) -> None:
            self._state.update(self._term.writer, partial(self.cap(cycle.pools).count, victims))

        victims = [victim for step in steps if step.outcome is StepOutcome.PLACED for victim in step.victims]
        error = next((not_held[each.node] for each in holds_for(steps) if each.node in not_held), None)
        try:
            if victims and not error:
                for gang in {str(each.gang): each.gang for each in victims if each.gang}.values():
                    self._tell(f"about to break up, in {gang.namespace}, {gang}")
                GroupRun(context, steps, {}).evict(count)
        except PoolError as failure:
            error = failure
        for pod in (each.pod for each in victims if pod_id(each.pod) in context.evictor.evicted):
            self._process.counters.evictions[self._term.pool] += 1
            self._term.expect(pod, is_terminating)
        return [step.as_failed(refusal_for(error)) for step in steps] if error else steps

    def _let_in_bystanders(self, planner: Planner, nodes: Collection[str]) -> None:
        for pod, node in bystanders(planner.cluster, nodes):
            if (value := self._term.holds.values.get(node)) and not self._tolerates_hold(pod, node):
                with suppress(PoolError):  # it has gone, or the next cycle tries again
                    self._term.writer.tolerate(pod, hold_toleration(value))
                    self._tell(f"let {display_name(pod)} onto {node}, where it is in nobody's way")

    def _tolerates_hold(self, pod: Pod, node: str) -> bool:
        return hold_toleration(self._term.holds.values.get(node, "")) in pod["spec"].get("tolerations", ())

    def _pause_after_failures(self, steps: Sequence[ReclaimStep]) -> None:
        failed = [step for step in steps if step.outcome is StepOutcome.FAILED]
        for name in {workload_name(s.pod) for s in failed if code_of(s.reason) not in _NO_FAULT_OF_THE_WORKLOAD}:
            with suppress(PoolError):  # then nothing is evicted anyway
                self._state.update(self._term.writer, partial(begin_pause, name, self._now()))
                self._tell(f"leaving {name} alone for {self._state.last.pauses[name].seconds:g} s")
        if failed:
            self._look_again_soon()

    def _with_cause_of_limit(self, step: ReclaimStep, cycle: Cycle) -> ReclaimStep:
        """The planner knows only how many evictions it was left, and not why."""
        if step.outcome is not StepOutcome.REFUSED or code_of(step.reason) is not RefusalCode.EVICTION_LIMIT:
            return step
        if cycle.why_not_evict:
            return replace(step, reason=Refusal(RefusalCode.EVICTIONS_SUSPENDED, cycle.why_not_evict))
        cap, state = self.cap(cycle.pools), self._state.last
        first = cap.first_elsewhere(state) or state.first_in_line.get(self._term.pool)
        text = f"{step.reason.text}, and {cap.account(state)}; --max-evictions is {self._pace.limits.max_evictions}"
        if first and first.job != workload_name(step.pod):
            text += f"; the next are kept for {first.job}, which is first in line"
        return replace(step, reason=Refusal(RefusalCode.EVICTION_LIMIT, text))

    def _clear_expired_holds(self, view: ClusterView, snapshot: Snapshot) -> list[Message]:
        """Clears what a run by hand has left on the pool's nodes. Another pool's leader looks after its own."""

        def clear(node: str) -> None:
            if self._term.holds.clear_expired(node):
                self._tell(f"cleared the expired hold on {node}")

        expired = (node for node in nodes_with_expired_holds(snapshot) if node not in self._term.held)
        return holds_not_cleared((node for node in expired if view.pool_of_node(node) == self._term.pool), clear)

    def _warn(self, view: ClusterView, more: Sequence[Message], *, retries: bool) -> None:
        texts = [each.text for each in (*view.warnings.messages(), *more)]
        texts += (f"can't read {each.resource}: {each.reason}" for each in view.snapshot.unreadable)
        self._term.log.while_so("warnings", {text: f"warning: {text}" for text in texts})
        if retries:
            self._look_again_soon()

    def _look_again_soon(self) -> None:
        self._process.look_again_at(self._now() + timedelta(seconds=_RETRY_SECONDS))


def _why_overdue(job: BegunJob, leaving: Sequence[Pod]) -> Refusal:
    if job.fits_now:
        return not_scheduled(job.steps[0].pod)
    if leaving:
        return Refusal(RefusalCode.TIMEOUT, f"timed out waiting for {', '.join(map(display_name, leaving))} to leave")
    return Refusal(RefusalCode.NOT_RELEASED, "the devices or volumes of the pods that have left are not free yet")
