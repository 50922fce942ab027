"""One pool with a queue, as a plan leaves it: its free room, what each team holds, and what is reserved."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.requests import Resources, add_to
from kubectl_pool.core.pods.state import node_of, pod_id
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.placing.job import Assignment
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.ends import NO_KNOWN_END
from kubectl_pool.engine.queue.free_room import FreeRoom, Kept, domains
from kubectl_pool.engine.queue.growing import GrowingPools
from kubectl_pool.engine.queue.jobs import Member, QueuedJob
from kubectl_pool.engine.queue.reservation import Future, Holders, Reservation
from kubectl_pool.engine.queue.shapes import Free, Shape
from kubectl_pool.engine.teams.amounts import exceeded
from kubectl_pool.engine.teams.ledger import ShareLedger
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
        view, self.cluster, self._shares, self._growing = shared
        self.pool, self._queue = pool, view.rules.queues[pool]
        self.nodes = [self.cluster.infos.get(name_of(node)) for node in view.nodes_by_pool.get(pool, ())]
        self.use = RecentUse(view, self._shares.teams, self._shares.sizes, pool)
        self.ledger = ShareLedger(view, self._shares, pool, self.cluster)
        self.future = Future(view, self.cluster, pool, self._pods_of)
        self.reservations: list[Reservation] = []
        self._shares_by_team: dict[TeamName, dict[object, ShareAnswer]] = {}
        self._without_room: set[object] = set()
        """What has found no room. Within a plan the room only shrinks, so nothing alike will find any."""
        for pods in promised:
            self._count(pods)

    @property
    def has_any_room(self) -> bool:
        is_free = any(info.free(name) > 0 for info in self.nodes for name in self.use.resources)
        return is_free or self.pool in self._growing.names

    def team_of(self, job: QueuedJob) -> TeamName:
        return self._shares.teams.of(self.waiting(job)[0].pod).name

    def waiting(self, job: QueuedJob) -> list[Member]:
        """Returns the members that wait for the pool. The others, such as a gang's launcher, may run anywhere."""
        return [member for member in job.members if self.pool in member.shape.queues] or job.members

    def nodes_for(self, shape: Shape) -> Sequence[NodeInfo]:
        return shape.nodes_in(self.pool) if shape.queues else shape.all_nodes

    def could_grow_for(self, member: Member) -> bool:
        pools = [self.pool] if member.shape.queues else self._growing.names
        return any(self._growing.new_node(member, pool) for pool in pools)

    def share_of(self, job: QueuedJob) -> ShareAnswer:
        """Returns the share that the job would have if it started next."""
        team = self.team_of(job)
        known, key = self._shares_by_team.setdefault(team, {}), job if job.begun_in else job.shapes
        if key not in known:
            found = self.ledger.shares_of([member.pod for member in self.waiting(job)])
            is_over = any(exceeded(job.requests_in(self.pool), self.ledger.left_of_limit(team)))
            known[key] = UNKNOWN if UNKNOWN in found else Share.OVER_LIMIT if is_over else found[0]
        return known[key]

    def can_start(self, job: QueuedJob) -> bool:
        with self.cluster.on_trial():
            return self._placed(job) is not None

    def start(self, job: QueuedJob) -> list[Admission] | None:
        """Gives the job its room if it can start now without delaying any reservation."""
        if (found := self._placed(job)) is None:
            return None
        team, end = self.team_of(job), self._end_of(job)
        for admission in found:
            for reservation in (each for each in self.reservations if each.lets_pass(end)):
                reservation.lend(admission.node, team, self.cluster.requests_of(admission.pod))
        self._count([member.pod for member in self.waiting(job)])
        real = set(map(pod_id, job.pods))
        return [each for each in found if pod_id(each.pod) in real]

    def would_fit_but_for_reservations(self, job: QueuedJob) -> bool:
        reservations, self.reservations = self.reservations, []
        try:
            return self.can_start(job)
        finally:
            self.reservations = reservations

    def _count(self, pods: Sequence[Pod]) -> None:
        self.ledger.add(pods, self.ledger.shares_of(pods))
        for pod in pods:
            self.use.add(self.use.account_of(pod), self.cluster.requests_of(pod))
            self._shares_by_team.pop(self._shares.teams.of(pod).name, None)

    def _pods_of(self, team: TeamName) -> Holders:
        team_of = self._shares.teams.of
        return [each for info in self.nodes for each in info.requests_by_pod() if team_of(each[0]).name == team]

    def _end_of(self, job: QueuedJob) -> float:
        is_whole = len(job.members) == len(job.pods)
        ends = (self.future.end(pod) for pod in job.pods)
        return max(NO_KNOWN_END if end is None else end for end in ends) if is_whole else NO_KNOWN_END

    def _placed(self, job: QueuedJob) -> list[Admission] | None:
        """Puts the job on nodes, or lets it go to new ones, if its team's limit and the reservations allow."""
        if job.obstacle or self.share_of(job) in (UNKNOWN, Share.OVER_LIMIT):
            return None
        end = self._end_of(job) if self.reservations else NO_KNOWN_END
        team, binding = self.team_of(job), [each for each in self.reservations if not each.lets_pass(end)]
        left = self.ledger.left_of_limit(team)
        of_limit = next((each.of_limit for each in binding if each.team == team), {})
        if any(exceeded(job.requests_in(self.pool), left, of_limit)):
            return None
        checkpoint = self.cluster.checkpoint()
        found = self._on_nodes(job, next((each.on_nodes for each in binding if each.on_nodes), {}))
        if found is None:
            return self._on_new_nodes(job)
        taken: Resources = {}
        waiting = {pod_id(member.pod) for member in self.waiting(job)}
        for each in (each for each in found if pod_id(each.pod) in waiting):
            add_to(taken, self.cluster.requests_of(each.pod))
        if not job.ending and any(exceeded(taken, left, of_limit)):  # a claim may get more devices than its least
            self.cluster.roll_back(checkpoint)
            return None
        return [
            Admission(each.pod, self.pool, each.info.name if pod_id(each.pod) in waiting else None) for each in found
        ]

    def _on_nodes(self, job: QueuedJob, kept: Kept) -> list[Assignment] | None:
        if (key := (job.shapes, bool(kept))) in self._without_room:
            return None
        free = FreeRoom(self.cluster, (), self.nodes_for, self._score, kept).free
        if any(shape.slots(self.nodes_for(shape), free) < count for shape, count in job.shapes if shape.queues):
            self._without_room.add(key)
            return None
        if (alike := (key, self.cluster.likeness(job.pods[0]))) in self._without_room:
            return None
        for domain in self._domains(job, free):
            if found := self._within(job, domain, kept):
                return found
        self._without_room.add(alike)
        return None

    def _domains(self, job: QueuedJob, free: Free) -> Iterator[set[str] | None]:
        """Yields the sets of nodes to try, and last None for the whole pool. A gang that has begun stays put."""
        if job.gang and self._queue.topology:
            shape, count = max(job.shapes, key=lambda each: (bool(each[0].queues), each[1]))
            hosts = {node_of(pod) for pod in job.gang.running} & {info.name for info in self.nodes}
            found = domains(shape.nodes_in(self.pool), self._queue.topology, partial(shape.slots, free=free), count)
            yield from (domain for domain in found if hosts <= domain)
        yield None

    def _within(self, job: QueuedJob, domain: set[str] | None, kept: Kept) -> list[Assignment] | None:
        def nodes_for(shape: Shape) -> Sequence[NodeInfo]:
            is_free_to_go = domain is None or not shape.queues
            return [info for info in self.nodes_for(shape) if is_free_to_go or info.name in (domain or ())]

        def room_for(members: Sequence[Member]) -> FreeRoom:
            # An autoscaler will see to a launcher that no node has room for.
            placed = [each for each in members if each.shape.queues or not self._is_left_to_autoscaler(each)]
            return FreeRoom(self.cluster, placed, nodes_for, self._score, kept)

        if not job.ending:
            return room_for(job.members).place_all()
        checkpoint, first = self.cluster.checkpoint(), room_for(job.members[: len(job.pods)]).place_all()
        if first is not None and (later := room_for(job.members[len(job.pods) :]).place_all(job.ending)) is not None:
            return [*first, *later]
        self.cluster.roll_back(checkpoint)
        return None

    def _is_left_to_autoscaler(self, member: Member) -> bool:
        return self.could_grow_for(member) and not member.shape.slots(member.shape.all_nodes)

    def _on_new_nodes(self, job: QueuedJob) -> list[Admission] | None:
        admissions = []
        for member in job.members:
            if not member.shape.queues:
                admissions.append(Admission(member.pod, self.pool))
            elif new := self._growing.new_node(member, self.pool):
                admissions.append(Admission(member.pod, self.pool, requirements=new.in_pool))
            else:
                return None
        return admissions

    def _score(self, pod: Pod, info: NodeInfo) -> float:
        """The node with the least left over comes first, which keeps the emptier ones for large jobs."""
        free = sum(info.free(name) for name in self.use.resources)
        is_reserved = any(info.name in each.on_nodes for each in self.reservations)
        return free - _PLENTY * is_reserved


_PLENTY = 10**18
