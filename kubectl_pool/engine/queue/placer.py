"""Chooses where in one pool the pods of a queued job go: on its nodes, or on those that an autoscaler would add."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import node_of
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.placing.job import Assignment
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.free_room import FreeRoom, Kept, domains, free_beyond
from kubectl_pool.engine.queue.growing import GrowingPools
from kubectl_pool.engine.queue.jobs import Member, QueuedJob
from kubectl_pool.engine.queue.shapes import Free, Shape
from kubectl_pool.model.queue_plan import Admission


class Placer:
    """Places jobs within one plan. It knows nothing of teams or of turns."""

    def __init__(self, view: ClusterView, cluster: SimulatedCluster, growing: GrowingPools, pool: str) -> None:
        self._cluster, self._growing, self._pool, queue = cluster, growing, pool, view.rules.queues[pool]
        self._topology, self._resources = queue.topology, list(map(view.counts.counted_as, queue.resources))
        self.nodes = [cluster.infos.get(name_of(node)) for node in view.nodes_by_pool.get(pool, ())]
        self._not_full: dict[object, Sequence[NodeInfo]] = {}
        self._without_room: set[object] = set()
        """What has found no room. Within a plan the room only shrinks, so nothing alike will find any."""

    @property
    def has_any_room(self) -> bool:
        is_free = any(info.free(name) > 0 for info in self.nodes for name in self._resources)
        return is_free or self._pool in self._growing.names

    def nodes_for(self, shape: Shape) -> Sequence[NodeInfo]:
        return shape.nodes_in(self._pool) if shape.queues else shape.nodes.all

    def not_full(self, shape: Shape) -> Sequence[NodeInfo]:
        """Returns the shape's nodes, less those that are known to have none of its scarcest resource free."""
        if (key := (shape.nodes, bool(shape.queues), shape.scarcest)) not in self._not_full:
            self._not_full[key] = [info for info in self.nodes_for(shape) if info.free(shape.scarcest) > 0]
        return self._not_full[key]

    def lacks_room(self, job: QueuedJob, kept: Kept) -> bool:
        """Whether the sums alone rule the job out, if what is `kept` stays free."""
        free = partial(free_beyond, kept)
        return any(shape.slots(self.not_full(shape), free) < count for shape, count in job.shapes if shape.queues)

    def may_fit(self, job: QueuedJob) -> bool:
        """Whether the sums allow the job. In a full pool this rules most jobs out at little cost."""
        return self._pool in self._growing.names or self._sums_allow(job, {})

    def never_placed(self, job: QueuedJob) -> tuple[Member, int, int] | None:
        """Returns a pod of whose shape even empty nodes would hold too few: how many they would, and the job needs."""
        members = {member.shape: member for member in job.members}
        for shape, count in job.shapes:
            # Each of the nodes holds at least one, so there is no need to look at more.
            most = shape.slots(self.nodes_for(shape)[:count], lambda info, name: info.allocatable.get(name, 0))
            if most < count and not self._could_grow_for(members[shape]):
                return members[shape], most, count
        return None

    def on_nodes(self, job: QueuedJob, kept: Kept, reserved: Kept) -> list[Assignment] | None:
        """Puts the pods on nodes, or changes nothing. They leave free what is `kept`, and prefer what is `reserved`."""
        if not self._sums_allow(job, kept):
            return None
        if (alike := (job.stages, bool(kept), self._cluster.likeness(job.pods[0]))) in self._without_room:
            return None
        score = partial(self._score, reserved)
        for domain in self._domains(job, partial(free_beyond, kept)):
            room_for = partial(FreeRoom, self._cluster, nodes_for=partial(self._within, domain), score=score, kept=kept)
            if found := self._stage_by_stage(job, room_for):
                return found
        self._without_room.add(alike)
        return None

    def on_new_nodes(self, job: QueuedJob) -> list[Admission] | None:
        admissions = []
        for member in job.members:
            if not member.shape.queues:
                admissions.append(Admission(member.pod, self._pool))
            elif new := self._growing.new_node(member, self._pool):
                admissions.append(Admission(member.pod, self._pool, requirements=new.in_pool))
            else:
                return None
        return admissions

    def _sums_allow(self, job: QueuedJob, kept: Kept) -> bool:
        if (key := (job.stages, bool(kept))) in self._without_room:
            return False
        if self.lacks_room(job, kept):
            self._without_room.add(key)
        return key not in self._without_room

    def _domains(self, job: QueuedJob, free: Free) -> Iterator[set[str] | None]:
        """Yields the sets of nodes to try, and last None for the whole pool. A gang that has begun stays put."""
        if job.gang and self._topology:
            shape, count = max(job.shapes, key=lambda each: (bool(each[0].queues), each[1]))
            hosts = {node_of(pod) for pod in job.gang.running} & {info.name for info in self.nodes}
            found = domains(shape.nodes_in(self._pool), self._topology, partial(shape.slots, free=free), count)
            yield from (domain for domain in found if hosts <= domain)
        yield None

    def _within(self, domain: set[str] | None, shape: Shape) -> Sequence[NodeInfo]:
        nodes = self.nodes_for(shape)
        return [info for info in nodes if info.name in domain] if domain and shape.queues else nodes

    def _stage_by_stage(
        self, job: QueuedJob, room_for: Callable[[Sequence[Member]], FreeRoom]
    ) -> list[Assignment] | None:
        def place(members: Sequence[Member], after: Sequence[Pod] = ()) -> list[Assignment] | None:
            return room_for([each for each in members if not self._is_left_to_autoscaler(each)]).place_all(after)

        if not job.ending:
            return place(job.members)
        checkpoint, first = self._cluster.checkpoint(), place(job.members[: len(job.pods)])
        if first is not None and (later := place(job.members[len(job.pods) :], job.ending)) is not None:
            return [*first, *later]
        self._cluster.roll_back(checkpoint)
        return None

    def _is_left_to_autoscaler(self, member: Member) -> bool:
        """Whether it is a pod such as a launcher, for which no node has room but one would be added."""
        shape = member.shape
        return not shape.queues and self._could_grow_for(member) and not shape.slots(shape.nodes.all)

    def _could_grow_for(self, member: Member) -> bool:
        pools = [self._pool] if member.shape.queues else self._growing.names
        return any(self._growing.new_node(member, pool) for pool in pools)

    def _score(self, reserved: Kept, _pod: Pod, info: NodeInfo) -> float:
        """The node with the least left over comes first, which keeps the emptier ones for large jobs.

        What a reserved node can spare is of use to few jobs, so it goes before all others.
        """
        return sum(map(info.free, self._resources)) - _PLENTY * (info.name in reserved)


_PLENTY = 10**18
