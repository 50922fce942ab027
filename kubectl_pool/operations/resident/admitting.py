"""One cycle of `admit`, for all the pools that this copy leads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from kubectl_pool.core.pods.state import PodId, display_name, pod_id
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.planner import QueuePlanner
from kubectl_pool.model.queue import is_queued
from kubectl_pool.model.queue_plan import Admission, holds_of
from kubectl_pool.model.refusal import RefusalCode
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.admit.conditions import conditions_to_write, may_be_told_soon
from kubectl_pool.operations.admit.releasing import Releaser, without_holds_warning
from kubectl_pool.operations.reclaim.plan import without_void_holds
from kubectl_pool.operations.resident.log import Log
from kubectl_pool.operations.resident.telling import ConditionWriter
from kubectl_pool.operations.resident.term import RETRY_SECONDS, Cycle, Process, Term
from kubectl_pool.operations.resident.timers import Timer

_SECONDS_BEFORE_TELLING, _SECONDS_BETWEEN_REPORTS = 2, 3
"""A job that starts sooner than the first needs no condition."""
_REPORT_TIMES = 10
"""How many times as long as the last report took must pass before the next."""
_PAUSE_AFTER_A_REFUSAL = timedelta(minutes=1)


class Admitting:
    """The cycles of one copy. It keeps each queue's state up to date, and the loop stores that."""

    def __init__(self, process: Process) -> None:
        self._process, self._clock, self._log = process, process.run.clock, Log(process.run.tell)
        self._report, self._conditions = Timer(self._clock, _SECONDS_BETWEEN_REPORTS), ConditionWriter(self._clock)
        self._refused: dict[PodId, tuple[datetime, str]] = {}
        """The pods that the server would not let go: until when each is passed over, and why."""

    def cycle(self, terms: Sequence[Term], cycle: Cycle) -> None:
        """It needs at least one term."""
        snapshot, now = cycle.snapshot, self._clock.now()
        for term in terms:
            snapshot = without_void_holds(snapshot, term.holds.run)
            term.queue.advance(now)
        snapshot = replace(
            snapshot, queues={**self._process.state.last.queues, **{t.pool: t.queue.state for t in terms}}
        )
        self._refused = {key: each for key, each in self._refused.items() if now < each[0]}
        held = [each for term in terms for each in term.held.values()]
        planner = QueuePlanner(
            ClusterView(cycle.rules, snapshot),
            [term.pool for term in terms],
            held,
            is_from_watches=True,
            passed_over={key: why for key, (_, why) in self._refused.items()},
        )
        let_go = [admissions for _, admissions in planner.let_go]
        for term in terms:
            jobs = [*planner.admissions(term.pool), *(let_go if term is terms[0] else ())]
            self._admit(term, planner, jobs, cycle.snapshot)
        planner.settle()
        for term in terms:
            term.queue.note(planner.queues.get(term.pool), cycle.rules.queues.get(term.pool), now)
        if planner.are_jobs_settling:
            self._process.cycles.make_due_in(1)
        if self._report.is_due:
            self._tell_pods(terms, planner, snapshot)
        else:
            self._process.cycles.make_due_in(self._report.seconds_left)

    def _admit(
        self, term: Term, planner: QueuePlanner, jobs: Sequence[Sequence[Admission]], snapshot: Snapshot
    ) -> None:
        process = self._process
        not_held = term.hold_only(snapshot, holds_of(each for job in jobs for each in job))
        if jobs:
            term.log.while_so("holds", {each.text: f"warning: {each.text}" for each in without_holds_warning(not_held)})
        releaser = Releaser(process.watched, term.writer, term.holds, process.run, RETRY_SECONDS)
        for job, refusal in zip(jobs, releaser.release(planner, jobs, not_held), strict=True):
            if refusal is None:
                process.counters.admissions[term.pool] += len(job)
                for each in job:
                    term.expect(each.pod, lambda seen: not is_queued(seen))
                    process.run.tell(f"admitted {each}")
                continue
            process.counters.refusals[term.pool, refusal.code] += 1
            process.run.tell(f"failed {display_name(job[0].pod)}: {refusal.code}: {refusal.text}")
            process.cycles.make_due_in(RETRY_SECONDS)
            # Some of a gang may have gone. The next plan must know, but a pod that did not go will never show a write.
            for each in job[:-1]:
                term.expect(each.pod, lambda seen: not is_queued(seen), RETRY_SECONDS)
            if refusal.code is RefusalCode.SERVER_REFUSED:  # it would otherwise be given the same room for ever
                until = self._clock.now() + _PAUSE_AFTER_A_REFUSAL
                self._refused[pod_id(job[0].pod)] = until, refusal.text
                process.cycles.make_due_at(until)

    def _tell_pods(self, terms: Sequence[Term], planner: QueuePlanner, snapshot: Snapshot) -> None:
        started, entries = self._clock.monotonic(), list(planner.entries())
        self._conditions.replace(terms[0].writer, conditions_to_write(snapshot, entries, _SECONDS_BEFORE_TELLING))
        for term in terms:
            term.queue.causes = Counter(each.item.cause for each in entries if each.item.pool == term.pool)
        failure = self._conditions.failure
        self._log.while_so(
            "conditions", {"": f"warning: can't tell pods where they stand: {failure}"} if failure else {}
        )
        self._log.while_so("warnings", {each.text: f"warning: {each.text}" for each in planner.warnings})
        self._report.restart(_REPORT_TIMES * (self._clock.monotonic() - started))
        # A new job is told only after a moment, and so is a change that follows soon on a write.
        if any(map(partial(may_be_told_soon, snapshot), entries)):
            self._process.cycles.make_due_in(self._report.seconds_left)
