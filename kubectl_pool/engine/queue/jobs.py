"""Gathers the pods behind the gate into jobs, and finds what keeps a job from taking a turn at all."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.requests import Resources, add_to
from kubectl_pool.core.pods.state import DEFAULT_SCHEDULER, gates_of, is_active, pod_id, scheduler_of
from kubectl_pool.core.times import parse_time
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workloads.kind import Lifetime
from kubectl_pool.core.workloads.table import workload_kind_of
from kubectl_pool.engine.placing.job import Job, jobs_of
from kubectl_pool.engine.placing.later_pods import Rest, rest_of
from kubectl_pool.engine.pools.cluster_view import ClusterView, PoolName
from kubectl_pool.engine.queue.shapes import Shape, Shapes
from kubectl_pool.engine.resources.claims import MissingClaim, claims_of, names_claims
from kubectl_pool.engine.workloads.gangs import Gang, is_gang_unknown
from kubectl_pool.model.queue import GATE, is_queued, release_of
from kubectl_pool.model.queue_plan import QueueCause
from kubectl_pool.text.wording import listed

_TIME_FOR_MORE_PODS = timedelta(seconds=3)
Counts = tuple[tuple[Shape, int], ...]
"""How many pods there are of each shape."""


class Obstacle(NamedTuple):
    """Why a job waits. The text names no pod and no job, since anyone in the job's namespace may read it."""

    cause: QueueCause
    text: str


class Member(NamedTuple):
    """A pod that a job needs room for."""

    pod: Pod
    shape: Shape


@dataclass(eq=False)
class QueuedJob:
    """The pods of a gang that wait behind the gate, or one pod that is in no gang."""

    pods: Sequence[Pod]
    gang: Gang | None
    home: PoolName
    since: datetime
    members: list[Member]
    """Its pods, and then those that its gang still lacks."""
    ending: Sequence[Pod] = ()
    """Those of its pods that end before the ones that it lacks start."""
    begun_in: str | None = None
    """The pool that has admitted other pods of its gang, if one has."""
    obstacle: Obstacle | None = None
    """What keeps it from taking a turn, whatever room there is."""
    pools: Sequence[str] = field(default_factory=list)
    """The pools in whose queues it waits."""

    @cached_property
    def key(self) -> str:
        """What the job is known by in the stored state."""
        return f"{namespace_of(self.pods[0])}/{self.gang.name if self.gang else 'pod/' + name_of(self.pods[0])}"

    @cached_property
    def stages(self) -> tuple[Counts, ...]:
        """What it needs at once, in each of its stages. Jobs that have the same need the same room."""
        if not self.gang:
            return (((self.members[0].shape, 1),),)
        return tuple(tuple(Counter(each.shape for each in stage).items()) for stage in self._members_by_stage)

    @cached_property
    def shapes(self) -> Counts:
        """The most pods of each shape that it needs in any stage."""
        if not self.ending:
            return self.stages[0]
        first, later = (Counter(dict(each)) for each in self.stages)
        return tuple((first | later).items())

    def waiting_for(self, pool: str) -> list[Member]:
        """Returns the members that wait for the pool. The others, such as a gang's launcher, may run anywhere."""
        return [member for member in self.members if pool in member.shape.queues] or self.members

    def waiting_by_stage(self, pool: str) -> list[list[Member]]:
        """Returns those members for each stage that has any."""
        stages = ([each for each in stage if pool in each.shape.queues] for stage in self._members_by_stage)
        return list(filter(None, stages)) or [self.members]

    def requests_in(self, pool: str) -> Resources:
        """Returns the most of each resource that those of its pods which wait for the pool hold at once."""
        most: Resources = {}
        for stage in self.stages:
            total: Resources = {}
            for shape, count in stage:
                if pool in shape.queues:
                    add_to(total, shape.requests, count)
            most |= {name: amount for name, amount in total.items() if amount >= most.get(name, 0)}
        return most

    @cached_property
    def _members_by_stage(self) -> list[list[Member]]:
        if not self.ending:
            return [self.members]
        ending = set(map(pod_id, self.ending))
        return [self.members[: len(self.pods)], [each for each in self.members if pod_id(each.pod) not in ending]]


def job_name(view: ClusterView, job: Job) -> str:
    """Returns the name by which its user knows the job, as TYPE/NAME."""
    if job.gang:
        return job.gang.name
    pod = job.pods[0]
    first = next(iter(view.ownership.workloads_above(pod)), None)
    if first and workload_kind_of(first).lifetime is Lifetime.UNTIL_COMPLETE:
        return f"{kind_of(first)}/{first['name']}"
    return name if isinstance(name := view.ownership.workload_name(pod), str) else f"pod/{name_of(pod)}"


def gated_jobs(view: ClusterView) -> list[Job]:
    """Returns the jobs that have pods behind the gate, each with just those pods."""
    gated = (pod for pod in view.snapshot.pods.items if is_queued(pod) and is_active(pod))
    return [job._replace(pods=list(filter(is_queued, job.pods))) for job in jobs_of(gated, view.gangs)]


def created(pods: Iterable[Pod], now: datetime) -> Iterator[datetime]:
    return (parse_time(pod["metadata"].get("creationTimestamp")) or now for pod in pods)


def admitting_pool(gang: Gang) -> str | None:
    """Returns the pool whose queue has admitted some of the gang's pods, if one has."""
    return next((release.pool for pod in gang.members if (release := release_of(pod)) and release.pool), None)


class QueuedJobs:
    """Makes the jobs of one snapshot."""

    def __init__(self, view: ClusterView, shapes: Shapes, *, is_from_watches: bool) -> None:
        """Watches may show a pod a moment before its siblings, which a job is then given time for."""
        self._view, self._shapes, self._is_from_watches, self._now = view, shapes, is_from_watches, view.snapshot.now
        self.are_settling = False
        """Whether a job waits only for that moment to pass."""

    def of(self, job: Job) -> QueuedJob:
        rest = rest_of(job.gang, self._view) if job.gang else Rest([], [])
        found = [self._shapes.of(pod) for pod in job.pods]
        members = [Member(pod, shape) for pod, (shape, _) in zip(job.pods, found, strict=True)]
        homes = [home for _, home in found]
        return QueuedJob(
            job.pods,
            job.gang,
            homes[0],
            min(created(job.pods, self._now)),
            [*members, *self.expected(rest.pods)],
            rest.after,
            admitting_pool(job.gang) if job.gang else None,
            self._why_unknown(job, homes) or self._why_incomplete(job),
        )

    def expected(self, pods: Iterable[Pod]) -> list[Member]:
        """Returns those of the pods that will have to wait for their turn. The others are none of our business."""
        return [Member(pod, shape) for pod in pods if (shape := self._shapes.of(pod)[0]).queues]

    def _why_unknown(self, job: Job, homes: Sequence[PoolName]) -> Obstacle | None:
        view = self._view
        if UNKNOWN in homes:
            return Obstacle(QueueCause.UNKNOWN, "we can't tell which pools the rules allow it")
        for pod in job.pods:
            if scheduler_of(pod) != DEFAULT_SCHEDULER:
                return Obstacle(QueueCause.UNKNOWN, f"its scheduler, {scheduler_of(pod)}, has rules of its own")
            if is_gang_unknown(pod, view.snapshot, view.ownership):
                return Obstacle(QueueCause.UNKNOWN, "its Job or PodGroup can't be read, so we can't tell its size")
            if view.counts.has_unknown_devices(pod):
                return Obstacle(QueueCause.UNKNOWN, "its resource claims, or the cluster's devices, can't be read")
        return None

    def _why_incomplete(self, job: Job) -> Obstacle | None:
        gang, snapshot = job.gang, self._view.snapshot
        for pod in gang.waiting if gang else job.pods:
            if others := [gate for gate in gates_of(pod) if gate != GATE]:
                return Obstacle(QueueCause.INCOMPLETE, f"it also waits for the scheduling gate {listed(others)}")
            if names_claims(pod) and any(isinstance(each, MissingClaim) for each in claims_of(snapshot, pod)):
                return Obstacle(QueueCause.INCOMPLETE, "one of its resource claims does not exist")
        if self._view.ownership.is_orphaned(job.pods[0]):
            return Obstacle(QueueCause.INCOMPLETE, "its workload is gone, or is being deleted")
        if gang and (missing := gang.missing_pods(self._view.ownership)):
            text = f"only {len(gang.members)} of the {len(gang.members) + missing} pods that it needs exist"
            return Obstacle(QueueCause.INCOMPLETE, text)
        if self._is_from_watches and self._may_be_seen_in_part(job):
            self.are_settling = True
            return Obstacle(QueueCause.INCOMPLETE, "it is so new that more of its pods may follow")
        return None

    def _may_be_seen_in_part(self, job: Job) -> bool:
        """Whether it is a new gang of which nothing says how many pods it has."""
        if not (gang := job.gang) or gang.minimum or gang.owner or gang.running:
            return False
        return abs(self._now - max(created(job.pods, self._now))) < _TIME_FOR_MORE_PODS
