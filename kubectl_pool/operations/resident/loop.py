"""The loop of a process that stays running: it follows the cluster and the rules, and has each pool's leader act."""

import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.state import StateStore
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.times import Clock
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.model.resident import Counters, Observations, ReclaimPace
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.reclaim.plan import read_for_reclaim
from kubectl_pool.operations.resident.hourly_cap import HourlyCap
from kubectl_pool.operations.resident.leadership import Leadership
from kubectl_pool.operations.resident.log import Log
from kubectl_pool.operations.resident.meter import Holdings, holdings_by_pool
from kubectl_pool.operations.resident.observing import Observer
from kubectl_pool.operations.resident.reclaiming import Cycle, Reclaiming
from kubectl_pool.operations.resident.shared_state import SharedState
from kubectl_pool.operations.resident.state_namespace import check_rights, create_if_missing
from kubectl_pool.operations.resident.term import Process, Term
from kubectl_pool.operations.write.run import Run
from kubectl_pool.rulefile.following import FollowedRules

_TURN_SECONDS = 0.5
"""How long the loop sleeps at most while nothing changes."""
_IDLE_TIMES = 2
"""How many times as long as a turn took we pause afterwards, so that a busy cluster can't keep a core busy."""
_LONGEST_TURN = timedelta(minutes=10)
"""A turn may wait for a stalled server several times over. One that takes longer than this is stuck."""
_BETWEEN_CYCLES, _BETWEEN_READS_ON_STANDBY = timedelta(seconds=30), timedelta(seconds=5)
_BETWEEN_LOOKS_AT_RULES, _BETWEEN_SAMPLES = timedelta(seconds=1), timedelta(seconds=2)
_BETWEEN_STORES, _AFTER_A_FAILURE = timedelta(seconds=30), timedelta(seconds=2)


class _Timer:
    """Says when something that recurs is next to be done."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._at = clock, 0.0

    @property
    def is_due(self) -> bool:
        return self._clock.monotonic() >= self._at

    def restart(self, after: timedelta) -> None:
        self._at = self._clock.monotonic() + after.total_seconds()

    def bring_forward_to(self, time: datetime) -> None:
        self._at = min(self._at, self._clock.monotonic() + (time - self._clock.now()).total_seconds())


class Resident:
    """One copy of the process. All its work on the pools is done in the thread that calls `run`."""

    def __init__(
        self, live: LiveCluster, rules: FollowedRules, pools: Sequence[str], pace: ReclaimPace, namespace: str, run: Run
    ) -> None:
        self._live, self._watched, self._rules = live, WatchedCluster(live), rules
        self._pools, self._pace, self._run, self._now = pools, pace, run, run.clock.now
        self._cycle, self._look, self._sample, self._store, self._stuck = (_Timer(run.clock) for _ in range(5))
        self._stuck.restart(_LONGEST_TURN)
        self._state, self._log = SharedState(StateStore(live, namespace)), Log(run.tell)
        self._process = Process(
            live, self._watched, run, namespace, self._state, Counters(), self._cycle.bring_forward_to
        )
        self._leadership, self._observer = Leadership(self._process), Observer()
        self._reclaiming: dict[str, Reclaiming] = {}
        self._snapshot: Snapshot | None = None
        self._sampled: tuple[Snapshot | None, Mapping[str, Holdings]] = None, {}
        self._is_current = False
        """Whether the last snapshot could be read, and its watches are not stale."""

    def run(self) -> None:
        """Returns once the run is asked to stop. Only a failure at the start is raised."""
        check_rights(self._live, self._process.namespace, self._pools)
        create_if_missing(self._live, self._process.namespace)
        self._rules.look()
        self._read()
        where = f"{', '.join(self._pools)} in {self._live.description}"
        self._run.tell(f"reclaiming {where} for pods that have waited {self._pace.grace:g} s")
        try:
            pause = 0.0
            while self._run.sleep(pause):
                started = time.thread_time()
                self._turn()
                pause = _IDLE_TIMES * (time.thread_time() - started)
                self._watched.changed.wait(_TURN_SECONDS)
        finally:
            self._meter()
            self._leadership.leave(self._leadership.leases)

    @property
    def is_alive(self) -> bool:
        return not self._stuck.is_due

    @property
    def is_ready(self) -> bool:
        """Whether this copy can do all its work now, or could if it were the leader."""
        leases = list(self._leadership.leases.values())
        return self._is_current and not (self._why_not_evict or any(each.failure for each in leases))

    def observations(self) -> Observations:
        """Any thread may call this."""
        cap = HourlyCap(self._pace.evictions_per_hour, "", self._pools, self._now())
        leases = dict(self._leadership.leases)
        return Observations(
            self._now(),
            self._process.counters,
            {pool: pool in leases and leases[pool].term is not None for pool in self._pools},
            self.is_ready,
            None if self._state.failure else max(cap.most - len(cap.made(self._state.last)), 0),
            *self._observer.of(self._rules.rules, self._snapshot),
        )

    def _turn(self) -> None:
        self._stuck.restart(_LONGEST_TURN)
        self._follow_rules()
        self._follow_leadership()
        self._follow_cluster()
        if self._sample.is_due:
            self._meter()
        if self._store.is_due:
            self._store_state()
        failure = self._state.failure and f"evicting nothing, since {self._state.failure}"
        self._log.problem("state", failure, "the state can be kept again")
        if failure:
            self._store.bring_forward_to(self._now() + _AFTER_A_FAILURE)

    def _follow_rules(self) -> None:
        if self._look.is_due:
            self._look.restart(_BETWEEN_LOOKS_AT_RULES)
            if self._rules.look():
                self._cycle.bring_forward_to(self._now())
                if not self._rules.failure:
                    self._run.tell("took up the changed rules")
        failure = self._rules.failure and f"evicting nothing until the rules load again: {self._rules.failure}"
        self._log.problem("rules", failure, "the rules load again")

    def _follow_leadership(self) -> None:
        if begun := self._leadership.update(self._pools):
            self._reclaiming |= {term.pool: Reclaiming(term, self._pace) for term in begun}
            self._store_state()  # the last leader has changed it, and this shows that we may too
            self._cycle.bring_forward_to(self._now())

    def _follow_cluster(self) -> None:
        terms, stale = list(self._leadership.terms.values()), self._watched.staleness_warnings()
        self._log.while_so("staleness", {each: f"warning: {each}" for each in stale})
        if self._watched.changed.is_set() or stale:
            self._watched.changed.clear()
            self._cycle.bring_forward_to(self._now() + (timedelta() if terms else _BETWEEN_READS_ON_STANDBY))
        if stale:
            self._is_current = False
        elif self._cycle.is_due and not self._rules.is_changing:
            self._cycle.restart(_BETWEEN_CYCLES)
            started, counters = self._run.clock.monotonic(), self._process.counters
            self._act([term for term in terms if term.sees_its_writes()])
            counters.last_cycle_seconds = self._run.clock.monotonic() - started
            counters.cycles, counters.cycle_seconds = (
                counters.cycles + 1,
                counters.cycle_seconds + counters.last_cycle_seconds,
            )

    def _act(self, terms: Sequence[Term]) -> None:
        failures = []
        try:
            cycle = Cycle(self._read(), self._read, self._rules.rules, self._pools, self._why_not_evict)
        except PoolError as error:
            self._is_current, terms, failures = False, [], [str(error)]
        for term in terms:
            try:
                self._act_on(term, cycle)
            except PoolError as error:
                failures.append(str(error))
        if failures:
            self._cycle.bring_forward_to(self._now() + _AFTER_A_FAILURE)
        else:
            self._watched.stop_unused()
        self._log.while_so("cycle", {each: f"error: {each}" for each in failures})

    def _act_on(self, term: Term, cycle: Cycle) -> None:
        term.take_over_holds(cycle.snapshot)
        if term.pool in cycle.rules.pools:
            term.log.while_so("pool", {})
            self._reclaiming[term.pool].cycle(cycle)
        else:
            term.log.while_so("pool", {term.pool: f'error: the rules no longer have a pool "{term.pool}"'})
            self._reclaiming[term.pool].give_up(cycle)

    def _read(self) -> Snapshot:
        rules = self._rules.rules
        pools = [rules.pools[name] for name in self._pools if name in rules.pools]
        self._snapshot, self._is_current = read_for_reclaim(self._watched, rules, pools), True
        return self._snapshot

    @property
    def _why_not_evict(self) -> str | None:
        return self._state.failure or (self._rules.failure and "nothing is evicted while the rules do not load")

    def _meter(self) -> None:
        self._sample.restart(_BETWEEN_SAMPLES)
        if self._leadership.terms and self._snapshot and self._sampled[0] is not self._snapshot:
            self._sampled = self._snapshot, holdings_by_pool(ClusterView(self._rules.rules, self._snapshot))
        for pool, term in self._leadership.terms.items():
            term.meter.note(self._sampled[1].get(pool) if self._is_current else None, self._now())

    def _store_state(self) -> None:
        """It also shows what other leaders have stored, and whether a state that has failed works again."""
        assert self._snapshot
        before = self._state.failure, self._state.last
        for pool, term in self._leadership.terms.items():
            term.store_hours(partial(self._reclaiming[pool].cap(self._pools).forget_old, self._snapshot))
        if not self._leadership.terms:
            self._state.refresh()
        self._store.restart(_BETWEEN_STORES)
        if before != (self._state.failure, self._state.last):
            self._cycle.bring_forward_to(self._now())
