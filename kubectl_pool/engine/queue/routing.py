"""Decides in which queues a job waits, and lets go at once the jobs that need wait in none."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Labels
from kubectl_pool.core.selectors import Requirement
from kubectl_pool.engine.pin_spec.pool_terms import negated
from kubectl_pool.engine.placing.job import Assignment
from kubectl_pool.engine.placing.scores import emptiest
from kubectl_pool.engine.pools.cluster_view import PoolName
from kubectl_pool.engine.queue.free_room import FreeRoom
from kubectl_pool.engine.queue.jobs import Member, QueuedJob
from kubectl_pool.engine.queue.pool_room import Shared
from kubectl_pool.engine.queue.shapes import Shape
from kubectl_pool.engine.resources.claims import names_claims
from kubectl_pool.engine.teams.ledger import ShareLedger
from kubectl_pool.model.queue_plan import Admission


class Router:
    """Routes the jobs of one snapshot. Those that it lets go take their room in the simulated cluster."""

    def __init__(self, shared: Shared) -> None:
        view, self._cluster, shares, self._growing = shared
        self._view, self._queued = view, list(view.rules.queues)
        limited = {pool for team in view.rules.teams.values() for pool, share in team.shares.items() if share.limit}
        self._ledgers = {
            pool: ShareLedger(view, shares, pool, self._cluster) for pool in sorted(limited - {*self._queued})
        }
        self._without_room: set[object] = set()

    def keep_room_for(self, member: Member) -> None:
        """Gives room to a pod that an earlier plan has let go, and that the scheduler has yet to bind."""
        self._count(FreeRoom(self._cluster, [member], attrgetter("nodes.all"), emptiest).place_all() or ())

    def route(self, job: QueuedJob) -> list[Admission] | None:
        """Returns how the job is let go with no turn, or else sets the pools in whose queues it waits."""
        pods, shapes = job.members[: len(job.pods)], [member.shape for member in job.members]
        allowed = [pool for pool in self._queued if any(pool in shape.allowed.pools for shape in shapes)]
        asked = [pool for pool in allowed if any(pool in shape.queues for shape in shapes)]
        if job.obstacle and any(names_claims(pod) for pod in job.pods):  # we can't tell what it will ask for
            job.pools = _own_or_first(allowed, job.home)
        elif job.begun_in in asked:
            job.pools = [job.begun_in]
        elif not job.obstacle and (elsewhere := self._placed_elsewhere(job, pods, asked or allowed)):
            return elsewhere
        elif not (suitable := [pool for pool in asked if self._could_run(job, pool)]):
            if asked and (bound_elsewhere := self._kept_off(pods, asked)):
                return bound_elsewhere
            job.pools = _own_or_first(asked, job.home)
        else:
            job.pools = suitable
        return None if job.pools else [Admission(pod) for pod in job.pods]

    def _could_run(self, job: QueuedJob, pool: str) -> bool:
        """Whether each pod that waits for the pool suits one of its nodes, and no pod waits for other pools alone."""
        by_shape = {member.shape: member for member in job.members if member.shape.queues}
        return all(
            pool in shape.nodes.by_pool or self._growing.new_node(each, pool) for shape, each in by_shape.items()
        )

    def _placed_elsewhere(self, job: QueuedJob, pods: Sequence[Member], off: Sequence[str]) -> list[Admission] | None:
        """Returns the admissions of a job that has room now on nodes outside those pools."""
        if not off or (key := (job.stages, *off)) in self._without_room:
            return None
        nodes = {member.shape: _outside(member.shape, off) for member in job.members}
        if any(shape.slots(nodes[shape]) < count for shape, count in job.shapes):
            self._without_room.add(key)
            return None
        if past_limit := [pool for pool, ledger in self._ledgers.items() if ledger.excess_of(job.pods)]:
            off = [*off, *past_limit]
            nodes = {shape: _outside(shape, off) for shape in nodes}
        self._count(found := FreeRoom(self._cluster, job.members, nodes.__getitem__, emptiest).place_all() or ())
        return [
            Admission(
                each.pod, requirements=self._keeping_off(off, each.info.labels, self._view.pool_of_node(each.info.name))
            )
            for each in found
            if any(each.pod is member.pod for member in pods)
        ] or None

    def _count(self, assignments: Iterable[Assignment]) -> None:
        for pod, info, *_ in assignments:
            if ledger := self._ledgers.get(str(self._view.pool_of_node(info.name))):
                ledger.add([pod], ledger.shares_of([pod]))

    def _kept_off(self, pods: Iterable[Member], off: Sequence[str]) -> list[Admission] | None:
        """Returns the admissions of a job that only nodes outside those pools could run, be they full or not."""
        admissions = []
        for member in pods:
            if (found := next(self._nodes_outside(member, off), None)) is None:
                return None
            admissions.append(Admission(member.pod, requirements=self._keeping_off(off, *found)))
        return admissions

    def _nodes_outside(self, member: Member, off: Sequence[str]) -> Iterator[tuple[Labels, PoolName]]:
        yield from ((info.labels, self._view.pool_of_node(info.name)) for info in _outside(member.shape, off))
        for pool in self._growing.names:
            if pool not in off and (new := self._growing.new_node(member, pool)):
                yield new.labels, pool

    def _keeping_off(self, pools: Iterable[str], labels: Labels, host: PoolName) -> tuple[Requirement, ...]:
        """Returns requirements that rule out those pools, and that a node of the host with these labels meets.

        While a pod is gated its terms can be narrowed, but none can be added. So one way out of each pool is chosen.
        """
        found: list[Requirement] = []
        for pool in map(self._view.rules.pools.__getitem__, pools):
            if unmet := next((each for each in pool.nodes.requirements if not each.matches(labels)), None):
                found.append(negated(unmet))
            elif isinstance(host, str):  # it selects the node too, and has lost it by precedence
                found += self._view.rules.pools[host].nodes.requirements
        return tuple(dict.fromkeys(found))


def _outside(shape: Shape, pools: Collection[str]) -> list[NodeInfo]:
    return [info for pool, infos in shape.nodes.by_pool.items() if pool not in pools for info in infos]


def _own_or_first(pools: Sequence[str], home: PoolName) -> Sequence[str]:
    """A job that no queue can take is shown in one of them."""
    return [home] if isinstance(home, str) and home in pools else pools[:1]
