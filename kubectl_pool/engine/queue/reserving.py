"""Chooses the jobs that get a reservation, and has a reservation lapse that has kept devices idle for too long."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.queue.ends import NO_KNOWN_END
from kubectl_pool.engine.queue.jobs import Member, QueuedJob
from kubectl_pool.engine.queue.pool_room import PoolRoom
from kubectl_pool.engine.queue.reservation import Reservation
from kubectl_pool.model.rules import Queue
from kubectl_pool.model.state import QueueState

_MOST_THAT_CAN_START = 20
"""Once so many kinds of older job could each start now, the free room is theirs, and no younger job is looked at."""


class Reserver:
    """One job at a time gets nodes. A job that its team's limit holds back with no known end gets only that limit."""

    def __init__(self, room: PoolRoom, queue: Queue, stored: QueueState | None, now: datetime) -> None:
        self._room, self._now, self._longest = room, now, timedelta(seconds=queue.max_reservation)
        self._since = stored.reservations if stored else {}
        self.lapsed = dict(stored.lapsed) if stored else {}

    def has_reservation(self, job: QueuedJob) -> bool:
        """Whether the job had one in the last plan, and so goes first."""
        return job.key in self._since

    @property
    def since(self) -> dict[str, datetime]:
        return {each.job.key: self._since.get(each.job.key, self._now) for each in self._room.reservations}

    def reserve(self, jobs: Sequence[QueuedJob]) -> None:
        """Gives the room its reservations anew. The jobs are those that still wait, in the queue's order."""
        room, need_none, can_start = self._room, set[object](), 0
        room.reservations, self.lapsed = [], {job.key: self.lapsed[job.key] for job in jobs if job.key in self.lapsed}
        for job in self._by_claim([job for job in jobs if not job.obstacle and not self._is_resting(job)]):
            team = room.team_of(job)
            if any(each.team == team for each in room.reservations) or room.share_of(job) is UNKNOWN:
                continue
            if (alike := (team, job.stages, room.cluster.likeness(job.pods[0]))) in need_none:
                continue
            if room.can_start(job, room.reservations):
                need_none.add(alike)
                if (can_start := can_start + 1) == _MOST_THAT_CAN_START:
                    return
            elif not (found := self._reservation_for(job)):
                need_none.add(alike)
            elif not self._lapses(found):
                room.reservations.append(found)
                if found.on_nodes:
                    return

    def _reservation_for(self, job: QueuedJob) -> Reservation | None:
        """A job that could never start gets none."""
        room, team = self._room, self._room.team_of(job)
        if room.placer.never_placed(job):
            return None
        members = max(job.waiting_by_stage(room.pool), key=self._size)
        return room.future.reservation_for(job, team, room.ledger.left_of_limit(team), members)

    def _by_claim(self, jobs: Sequence[QueuedJob]) -> Iterator[QueuedJob]:
        """Yields first the gangs that have begun, then the jobs that have a reservation, and then the oldest.

        No smaller job can take the room of one of the smallest. If those went by age, the queue's order would decide
        nothing in a full pool. So when the oldest is among them, it is the first of them in that order that goes.
        """
        yield from (job for job in jobs if job.begun_in)
        holders = {job.key: job for job in jobs if not job.begun_in and self.has_reservation(job)}
        yield from (holders[key] for key in self._since if key in holders)  # the one that has nodes is the last
        others = [job for job in jobs if not (job.begun_in or self.has_reservation(job))]
        sizes = {stages: self._size(members) for stages, members in {job.stages: job.members for job in others}.items()}
        least = min(sizes.values(), default=0)
        smallest = (job for job in others if sizes[job.stages] == least)
        for job in sorted(others, key=lambda job: self.lapsed.get(job.key, job.since)):
            yield next(smallest) if sizes[job.stages] == least else job

    def _size(self, members: Iterable[Member]) -> int:
        return sum(each.shape.requests.get(name, 0) for each in members for name in self._room.use.resources)

    def _is_resting(self, job: QueuedJob) -> bool:
        """A job whose reservation has lapsed gets no other for as long again, or devices would be idle for good."""
        return job.key in self.lapsed and self._now < self.lapsed[job.key] + self._longest

    def _lapses(self, reservation: Reservation) -> bool:
        key = reservation.job.key
        if reservation.start < NO_KNOWN_END or self._now < self._since.get(key, self._now) + self._longest:
            return False
        self.lapsed[key] = self._now
        return True
