"""One pool with a queue, as a plan leaves it: its free room, what each team holds, and what is reserved."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import pod_id
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.ends import NO_KNOWN_END
from kubectl_pool.engine.queue.free_room import Kept
from kubectl_pool.engine.queue.growing import GrowingPools
from kubectl_pool.engine.queue.jobs import QueuedJob
from kubectl_pool.engine.queue.placer import Placer
from kubectl_pool.engine.queue.reservation import Future, Holders, Reservation
from kubectl_pool.engine.teams.amounts import exceeded
from kubectl_pool.engine.teams.ledger import Excess, ShareLedger
from kubectl_pool.engine.teams.recent_use import RecentUse
from kubectl_pool.engine.teams.shares import ShareAnswer, Shares
from kubectl_pool.engine.teams.teams import TeamName
from kubectl_pool.model.queue_plan import Admission
from kubectl_pool.model.reports import Share


class Shared(NamedTuple):
    """What the queues of all pools work with."""

    view: ClusterView
    cluster: SimulatedCluster
    shares: Shares
    growing: GrowingPools


class PoolRoom:
    """Says whether a job can start in the pool now, and starts it. It does not decide whose turn it is."""

    def __init__(self, shared: Shared, pool: str, promised: Sequence[Sequence[Pod]]) -> None:
        """`promised` are the groups of pods that have no node yet, but count as the pool's. Most are on one by now."""
        view, self.cluster, shares, growing = shared
        self.pool, self._teams, self.placer = pool, shares.teams, Placer(view, self.cluster, growing, pool)
        self.use = RecentUse(view, shares.teams, shares.sizes, pool)
        self.ledger = ShareLedger(view, shares, pool, self.cluster)
        self.future = Future(view, self.cluster, pool, self._pods_of)
        self.reservations: list[Reservation] = []
        self._teams_of = cache(self._find_teams)
        self._shares_by_team: dict[TeamName, dict[object, ShareAnswer]] = {}
        for pods in promised:
            self._count(pods)

    def team_of(self, job: QueuedJob) -> TeamName:
        """A gang whose pods are in several teams takes its turn as the first one's."""
        return self._teams_of(job)[0]

    def share_of(self, job: QueuedJob) -> ShareAnswer:
        """Returns the share that the job would have if it started next."""
        if job.obstacle and (given := self.ledger.share_given_to(job.pods[0])):  # room is being kept for it
            return given
        team, *others = self._teams_of(job)
        known, key = self._shares_by_team.setdefault(team, {}), job if job.begun_in or others else job.stages
        if key not in known:
            found = [share for pods in self._pods_by_stage(job) for share in self.ledger.shares_of(pods)]
            least = next((each for each in (Share.OVER_LIMIT, Share.SURPLUS) if each in found), found[0])
            known[key] = UNKNOWN if UNKNOWN in found else Share.OVER_LIMIT if self.excess_of(job) else least
        return known[key]

    def is_guaranteed(self, job: QueuedJob) -> bool:
        """Plain sums rule out most jobs of a long queue, at less cost than their shares would."""
        left = self.ledger.left_of_guarantee(self.team_of(job))
        is_within = bool(left) and not any(exceeded(job.requests_in(self.pool), left))
        return is_within and self.share_of(job) is Share.GUARANTEED

    def excess_of(self, job: QueuedJob) -> Excess | None:
        """Returns how the job would take a team past its limit at some stage, if it would."""
        return next(filter(None, map(self.ledger.excess_of, self._pods_by_stage(job))), None)

    def can_start(self, job: QueuedJob, reservations: Sequence[Reservation]) -> bool:
        with self.cluster.on_trial():
            return self._placed(job, reservations) is not None

    def is_behind_reservation(self, job: QueuedJob) -> bool:
        """Whether a job for which enough is free needs what is reserved. Sums tell that for most of a long queue."""
        if not (binding := self._binding(job, self.reservations)):
            return False
        return self.placer.lacks_room(job, _nodes_of(binding)) or self.can_start(job, ())

    def start(self, job: QueuedJob) -> list[Admission] | None:
        """Gives the job its room if it can start now without delaying any reservation."""
        if (found := self._placed(job, self.reservations)) is None:
            return None
        team, end = self.team_of(job), self._end_of(job)
        for admission in found:
            for reservation in (each for each in self.reservations if each.lets_pass(end)):
                reservation.lend(admission.node, team, self.cluster.requests_of(admission.pod))
        self._count([member.pod for member in job.waiting_for(self.pool)])
        real = set(map(pod_id, job.pods))
        return [each for each in found if pod_id(each.pod) in real]

    def _pods_by_stage(self, job: QueuedJob) -> list[list[Pod]]:
        return [[member.pod for member in stage] for stage in job.waiting_by_stage(self.pool)]

    def _find_teams(self, job: QueuedJob) -> list[TeamName]:
        return list(dict.fromkeys(self._teams.of(member.pod).name for member in job.waiting_for(self.pool)))

    def _count(self, pods: Sequence[Pod]) -> None:
        self.ledger.add(pods, self.ledger.shares_of(pods))
        for pod in pods:
            self.use.add(self.use.account_of(pod), self.cluster.requests_of(pod))
            self._shares_by_team.pop(self._teams.of(pod).name, None)

    def _pods_of(self, team: TeamName) -> Holders:
        holders = (each for info in self.placer.nodes for each in info.requests_by_pod())
        return [each for each in holders if self._teams.of(each[0]).name == team]

    def _end_of(self, job: QueuedJob) -> float:
        is_whole = len(job.members) == len(job.pods)
        ends = (self.future.end(pod) for pod in job.pods)
        return max(NO_KNOWN_END if end is None else end for end in ends) if is_whole else NO_KNOWN_END

    def _binding(self, job: QueuedJob, reservations: Sequence[Reservation]) -> list[Reservation]:
        """Returns the reservations that the job could delay, since it may not end in time."""
        return [each for each in reservations if not each.lets_pass(self._end_of(job))]

    def _placed(self, job: QueuedJob, reservations: Sequence[Reservation]) -> list[Admission] | None:
        """Puts the job on nodes, or lets it go to new ones, if its team's limit and the reservations allow."""
        if job.obstacle or self.share_of(job) in (UNKNOWN, Share.OVER_LIMIT):
            return None
        team, binding = self.team_of(job), self._binding(job, reservations)
        of_limit = next((each.of_limit for each in binding if each.team == team), None)
        if of_limit and any(exceeded(job.requests_in(self.pool), self.ledger.left_of_limit(team), of_limit)):
            return None
        checkpoint = self.cluster.checkpoint()
        if (found := self.placer.on_nodes(job, _nodes_of(binding), _nodes_of(reservations))) is None:
            admissions = self.placer.on_new_nodes(job)
        else:
            pinned = {pod_id(member.pod) for member in job.waiting_for(self.pool)}
            admissions = [Admission(a.pod, self.pool, a.info.name if pod_id(a.pod) in pinned else None) for a in found]
        if admissions and self.excess_of(job):  # a claim may get more devices than its least
            self.cluster.roll_back(checkpoint)
            return None
        return admissions


def _nodes_of(reservations: Sequence[Reservation]) -> Kept:
    """At most one reservation has nodes."""
    return next((each.on_nodes for each in reservations if each.on_nodes), {})
