"""Tells where each waiting job stands: from a plan if all can be read, and otherwise from its pods' conditions."""

from collections.abc import Collection, Iterator
from datetime import timedelta

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.requests import Resources, add_to, all_in_base_units
from kubectl_pool.core.pods.state import pod_id
from kubectl_pool.core.unknown import UNKNOWN, Answer
from kubectl_pool.core.workloads.template_search import WorkloadKinds
from kubectl_pool.engine.placing.job import Job
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.jobs import created, gated_jobs, job_name
from kubectl_pool.engine.queue.planner import QueuePlanner
from kubectl_pool.engine.teams.teams import Teams
from kubectl_pool.engine.workloads.gangs import want_for_gangs
from kubectl_pool.model.messages import Hint
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.queue_plan import QueueCause, QueueEntry, QueueItem
from kubectl_pool.model.queued_condition import QueuedCondition
from kubectl_pool.text.wording import some_of

_TIME_TO_BE_TOLD = timedelta(seconds=10)
NOTHING_ADMITS = "nothing is admitting"


def want_for_entries_from_conditions(needs: Needs) -> None:
    needs.want(kinds.POD, DECLARED)
    want_for_gangs(needs, WorkloadKinds())


def entries_of(view: ClusterView, pools: Collection[str] = ()) -> list[QueueEntry]:
    """Returns the jobs of these queues or of all, and warns of what the reader should know about them."""
    found, let_go = _entries(view)
    entries = [each for each in found if not pools or each.item.pool in (*pools, UNKNOWN)]
    if let_go:
        names = some_of([job_name(view, job) for job in let_go])
        view.warnings.add(f"behind the gate, but in no queue, and to be let go at once: {names}")
    if idle := {each.item.pool for each in entries if is_admitting(view, each) is False}:
        names = some_of(sorted(f'"{pool}"' for pool in idle if isinstance(pool, str)))
        view.warnings.add(NOTHING_ADMITS + (f" for pool {names}" if names else "") + ", so the jobs wait", Hint.ADMIT)
    return entries


def best_entry_of(view: ClusterView, pod: Pod) -> QueueEntry | None:
    """Returns where the pod's job stands in the queue in which it is furthest ahead, if it waits in any."""
    own = (each for each in _entries(view)[0] if pod_id(pod) in map(pod_id, each.pods))
    return min(own, key=lambda each: (not each.admissions, each.item.position), default=None)


def is_admitting(view: ClusterView, entry: QueueEntry) -> Answer:
    """Whether a process is giving the job's queue its turns. A saved cluster does not tell."""
    snapshot, told = view.snapshot, QueuedCondition.of(entry.pods[0])
    if (pool := str(entry.item.pool)) in snapshot.queues:
        return snapshot.is_being_admitted(pool)
    if not snapshot.is_live or (told and not told.is_outdated(snapshot.now)):
        return UNKNOWN
    has_read_state = not (view.rules.guessed or snapshot.why_queues_are_unread)
    return False if has_read_state or entry.item.waiting_seconds > _TIME_TO_BE_TOLD.total_seconds() else UNKNOWN


def _entries(view: ClusterView) -> tuple[list[QueueEntry], list[Job]]:
    """Returns the jobs of all queues, and those behind the gate that need wait in none."""
    snapshot = view.snapshot
    if view.rules.guessed or not (snapshot.pods.complete and snapshot.nodes.complete):
        return sorted(_from_conditions(view), key=_by_pool_and_position), []
    planner = QueuePlanner(view, view.rules.queues)
    planner.settle()
    if (entries := list(planner.entries())) and snapshot.why_queues_are_unread:
        text = "the order leaves out the teams' past use, and reservations may differ"
        view.warnings.add(f"{text}: {snapshot.why_queues_are_unread}")
    return entries, [job for job, _ in planner.let_go]


def _from_conditions(view: ClusterView) -> Iterator[QueueEntry]:
    now, teams = view.snapshot.now, Teams(view)
    for job in gated_jobs(view):
        requests: Resources = {}
        for pod in job.pods:
            add_to(requests, view.counts.requests(pod))
        told = max(filter(None, map(QueuedCondition.of, job.pods)), key=lambda each: each.time, default=None)
        item = QueueItem(
            told.pool if told else UNKNOWN,
            told.position if told else UNKNOWN,
            namespace_of(job.pods[0]),
            job_name(view, job),
            UNKNOWN if view.rules.guessed else teams.of(job.pods[0]).name,
            UNKNOWN,
            len(job.pods),
            all_in_base_units(requests),
            max(int((now - min(created(job.pods, now))).total_seconds()), 0),
            told.cause if told else QueueCause.UNKNOWN,
            f"{told.reason} (as of {told.time:%Y-%m-%dT%H:%M:%SZ})" if told else "it has not been given a position",
            told.starts_by if told else None,
        )
        yield QueueEntry(item, job.pods, job.gang.name if job.gang else None)


def _by_pool_and_position(entry: QueueEntry) -> tuple[object, ...]:
    item = entry.item
    return (1,) if item.pool is UNKNOWN else (0, item.pool, item.position)
