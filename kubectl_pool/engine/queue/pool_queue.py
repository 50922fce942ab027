"""The queue of one pool: it gives the jobs their turns, and then says of each where it stands."""

from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta

from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.requests import Resources, add_to, all_in_base_units
from kubectl_pool.engine.placing.job import Job
from kubectl_pool.engine.queue.causes import Causes
from kubectl_pool.engine.queue.ends import NO_KNOWN_END
from kubectl_pool.engine.queue.jobs import QueuedJob, job_name
from kubectl_pool.engine.queue.pool_room import PoolRoom, Shared
from kubectl_pool.engine.queue.reserving import Reserver
from kubectl_pool.engine.queue.turns import Turns
from kubectl_pool.engine.teams.amounts import exceeded
from kubectl_pool.engine.teams.shares import ShareAnswer
from kubectl_pool.engine.teams.teams import TeamName
from kubectl_pool.model.queue_plan import Admission, QueueCause, QueueEntry, QueueItem


class PoolQueue:
    """Makes one plan for one pool."""

    def __init__(self, shared: Shared, pool: str, jobs: Sequence[QueuedJob], promised: Sequence[Sequence[Pod]]) -> None:
        self._view, self._shares, self.pool = shared.view, shared.shares, pool
        queue, snapshot = self._view.rules.queues[pool], self._view.snapshot
        self.room = PoolRoom(shared, pool, promised)
        self.reserver = Reserver(self.room, queue, snapshot.queues.get(pool), snapshot.now)
        self._turns = Turns(self._view, self._shares, pool, queue, self.room.use, jobs)
        self._in_order = list(self._as_if_all_started())
        self.started: dict[QueuedJob, list[Admission]] = {}
        self._shares_at_start: dict[QueuedJob, ShareAnswer] = {}

    def admit(self, elsewhere: Collection[QueuedJob]) -> None:
        """Starts what can start now, but for the jobs that start in another pool."""
        if not self.room.placer.has_any_room:
            return
        room, jobs = self.room, [job for job in self._in_order if job not in elsewhere]
        # 1. A gang that has begun is completed, and a job that has a reservation takes it.
        for job in (*(job for job in jobs if job.begun_in), *filter(self.reserver.has_reservation, jobs)):
            self._try(job)
        # 2. The job that has waited longest, of those that can't start, gets a reservation.
        self.reserver.reserve([job for job in jobs if job not in self.started])
        # 3. The jobs that would be Guaranteed take their turns around that, and then the others do.
        for is_for_guarantees in (True, False):
            for job in self._turns.of(lambda job: job not in elsewhere and job not in self.started, room.use.of):
                if (is_for_guarantees and not room.is_guaranteed(job)) or not room.placer.may_fit(job):
                    continue
                if self._try(job) and not room.placer.has_any_room:
                    return

    def settle(self, elsewhere: Collection[QueuedJob]) -> None:
        """Gives the reservations among the jobs that are left waiting, of which some could have started until now."""
        self._in_order = [job for job in self._in_order if job in self.started or job not in elsewhere]
        self.reserver.reserve([job for job in self._in_order if job not in self.started])

    def entries(self) -> Iterator[QueueEntry]:
        """Yields every job in the queue's order. The plan must be settled."""
        view, room, causes, now = self._view, self.room, Causes(self._view, self.room), self._view.snapshot.now
        reserved = {each.job: each for each in room.reservations}
        for position, job in enumerate(self._in_order, 1):
            admissions, reservation = self.started.get(job, ()), reserved.get(job)
            cause, reason = (QueueCause.READY, _when_ready(admissions)) if admissions else causes.of(job)
            if reservation:
                reason += "; room is reserved for it" if reservation.on_nodes else "; its team's later jobs wait for it"
            requests: Resources = {}
            for member in job.members:
                add_to(requests, {name: n for name, n in member.shape.requests.items() if name != "pods"})
            start = reservation.start if reservation else NO_KNOWN_END
            item = QueueItem(
                self.pool,
                position,
                namespace_of(job.pods[0]),
                job_name(view, Job(job.pods, job.gang)),
                room.team_of(job),
                self._shares_at_start[job] if admissions else room.share_of(job),
                len(job.pods),
                all_in_base_units(requests),
                max(int((now - job.since).total_seconds()), 0),
                cause,
                reason,
                (now + timedelta(seconds=start + 0.5)).replace(microsecond=0) if start < NO_KNOWN_END else None,
            )
            yield QueueEntry(
                item,
                job.pods,
                job.gang.name if job.gang else None,
                admissions,
                [each for each in job.pools if each != self.pool],
            )

    def _try(self, job: QueuedJob) -> bool:
        share = self.room.share_of(job)
        if job in self.started or (admissions := self.room.start(job)) is None:
            return False
        self.started[job], self._shares_at_start[job] = admissions, share
        return True

    def _as_if_all_started(self) -> Iterator[QueuedJob]:
        """Yields the jobs in the order in which they would start if there were room for all."""
        room, more, first = self.room, dict[str, Resources](), set[QueuedJob]()
        guarantees: dict[TeamName, Resources] = {}

        def is_guaranteed(job: QueuedJob, asked: Resources) -> bool:
            if (team := room.team_of(job)) not in guarantees:
                guarantees[team] = room.ledger.left_of_guarantee(team)
            if any(exceeded(asked, left := guarantees[team])) or not room.is_guaranteed(job):
                return False
            add_to(left, {name: asked.get(name, 0) for name in left}, -1)
            return True

        for is_for_guarantees in (True, False):
            for job in self._turns.of(lambda job: job not in first, lambda a: room.use.of(a, more.get(a, {}))):
                asked = job.requests_in(self.pool)
                if not is_for_guarantees or is_guaranteed(job, asked):
                    first.add(job)
                    add_to(more.setdefault(self._turns.accounts[job], {}), asked)
                    yield job


def _when_ready(admissions: Sequence[Admission]) -> str:
    is_placed = any(each.node for each in admissions)
    return "it can start now" if is_placed else "it can start once the pool has grown for it"
