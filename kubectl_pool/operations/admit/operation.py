"""One run of `admit`, from the plan until the scheduler has bound the pods."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.holds import Holds
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError, UsageError
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import PodId, display_name, is_active, node_of, pod_id
from kubectl_pool.core.times import Clock
from kubectl_pool.engine.eviction.suspension import want_for_resuming, workloads_to_resume
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.planner import QueuePlanner
from kubectl_pool.model.messages import Message
from kubectl_pool.model.queue_plan import (
    Admission,
    AdmitOutcome,
    AdmitPlan,
    AdmitStep,
    QueueCause,
    QueueEntry,
    holds_of,
)
from kubectl_pool.model.queued_condition import QueuedCondition
from kubectl_pool.model.refusal import Refusal
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.operations.admit.conditions import conditions_to_write
from kubectl_pool.operations.admit.releasing import Releaser, without_holds_warning
from kubectl_pool.operations.admit.server_check import checked_by_server
from kubectl_pool.operations.read.pods import last_seen_pod
from kubectl_pool.operations.read.queues import read_for_standing
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.reclaim.plan import nodes_with_expired_holds, without_void_holds
from kubectl_pool.operations.write.failures import attempt, refusal_for
from kubectl_pool.operations.write.parallel import side_by_side
from kubectl_pool.operations.write.run import Run
from kubectl_pool.operations.write.sequence import DryRun, Ending, User, WritingOperation
from kubectl_pool.operations.write.suspending import resume
from kubectl_pool.text.wording import some_of

_MOST_CONDITIONS = 500


class AdmitOperation(WritingOperation[AdmitPlan]):
    """Admits what can start now in some pools or, if none is named, in all that have a queue."""

    def __init__(self, rules: RuleSet, pools: Sequence[str], state_namespace: str | None, timeout: float) -> None:
        self._rules, self._pools = rules, pools or list(rules.queues)
        self._state_namespace, self._timeout = state_namespace, timeout
        self._watched: WatchedCluster | None = None

    def run(self, cluster: Cluster, dry_run: DryRun, user: User[AdmitPlan], clock: Clock) -> tuple[AdmitPlan, Ending]:
        """A run that may apply its plan follows the cluster from its first list on, and so never lists it again."""
        if isinstance(cluster, LiveCluster) and dry_run is DryRun.NONE:
            self._watched = WatchedCluster(cluster)
        return super().run(cluster, dry_run, user, clock)

    def plan(self, cluster: Cluster) -> AdmitPlan:
        return self._planned(self._watched or cluster)[0]

    def server_dry_run(self, cluster: LiveCluster, plan: AdmitPlan) -> AdmitPlan:
        return checked_by_server(cluster, plan)

    def apply(self, cluster: LiveCluster, plan: AdmitPlan, run: Run) -> AdmitPlan:
        """The user may have taken long to agree, so it plans again, and admits only the pods that are in both plans."""
        assert self._watched
        before = {pod_id(each.pod): step for step in plan.steps for each in step.admissions}
        plan, planner, entries = self._planned(self._watched)
        steps = [_as_agreed(step, before) for step in plan.steps]
        writer, warnings = Writer(cluster), list[Message]()
        for pool in dict.fromkeys(step.pool for step in steps if step.outcome is AdmitOutcome.ADMITTED):
            due = [i for i, step in enumerate(steps) if step.outcome is AdmitOutcome.ADMITTED and step.pool == pool]
            releaser = Releaser(
                self._watched, writer, Holds(cluster, writer, pool or "", run.clock), run, self._timeout
            )
            refusals = self._admit(releaser, planner, [steps[index].admissions for index in due], warnings)
            for index, refusal in zip(due, refusals, strict=True):
                steps[index] = steps[index].as_failed(refusal) if refusal else steps[index]
        try:
            self._tidy_up(cluster, writer, plan, planner, entries, run)
        except PoolError as error:
            warnings.append(
                Message(f"can't tell the pods where they stand, or finish what another run has left: {error}")
            )
        return replace(plan, steps=steps, warnings=[*plan.warnings, *warnings])

    def _planned(self, cluster: Cluster) -> tuple[AdmitPlan, QueuePlanner, list[QueueEntry]]:
        want_for_resuming(reader := SnapshotReader(cluster, None))
        snapshot = read_for_standing(reader, self._state_namespace, self._rules)
        reader.read(required=[kinds.NODE])
        if self._watched and (busy := next(filter(snapshot.is_being_admitted, self._pools), None)):
            raise UsageError(
                f'a process that stays running admits for pool "{busy}", and two at once could pass a limit; '
                "if it was killed, try again in 2 minutes"
            )
        view = ClusterView(self._rules, without_void_holds(snapshot))
        planner = QueuePlanner(view, self._pools)
        planner.settle()
        steps = [*_let_go(planner), *_steps(entries := list(planner.entries()))]
        expired = [node for node in nodes_with_expired_holds(snapshot) if view.pool_of_node(node) in self._pools]
        plan = AdmitPlan(
            steps, snapshot.now, snapshot.unreadable, view.warnings.messages(), workloads_to_resume(view), expired
        )
        return plan, planner, entries

    def _admit(
        self, releaser: Releaser, planner: QueuePlanner, jobs: Sequence[Sequence[Admission]], warnings: list[Message]
    ) -> list[Refusal | None]:
        holds, run = releaser.holds, releaser.run
        run.stop.clean_up, run.stop.left_behind = lambda: self._release(holds, run, warnings), holds.still_held
        holds.start_renewing()
        try:
            wanted = holds_of(each for job in jobs for each in job)
            errors = side_by_side(lambda each: attempt(partial(holds.take, *each)), wanted)
            not_held = {each.node: error for each, error in zip(wanted, errors, strict=True) if error}
            warnings += without_holds_warning(not_held)
            refusals = releaser.release(planner, jobs, not_held)
            admitted = [each for job, refusal in zip(jobs, refusals, strict=True) if not refusal for each in job]
            for each in admitted:
                run.tell(f"admitted {each}")
            if unbound := self._await_binding([each.pod for each in admitted if each.node], run):
                warnings.append(Message(f"the scheduler has not bound {some_of(list(map(display_name, unbound)))} yet"))
            return refusals
        except PoolError as error:
            return [refusal_for(error)] * len(jobs)
        finally:
            self._release(holds, run, warnings)
            holds.stop_renewing()

    def _await_binding(self, pods: list[Pod], run: Run) -> list[Pod]:
        """Returns the pods that still have no node."""

        def is_unbound(pod: Pod) -> bool:
            assert self._watched
            seen = last_seen_pod(self._watched, pod)
            return seen is not None and is_active(seen) and not node_of(seen)

        with suppress(PoolError):  # it was asked to stop
            run.deadline(self._timeout).wait_until(lambda: not any(map(is_unbound, pods)))
        return list(filter(is_unbound, pods))

    def _release(self, holds: Holds, run: Run, warnings: list[Message]) -> None:
        deadline, nodes = run.deadline(self._timeout), sorted(holds.values)
        errors = side_by_side(lambda node: attempt(partial(deadline.retry, partial(holds.release, node))), nodes)
        warnings += (
            Message(f"{n} is still held: {e}; the next run clears it") for n, e in zip(nodes, errors, strict=True) if e
        )

    def _tidy_up(
        self,
        cluster: LiveCluster,
        writer: Writer,
        plan: AdmitPlan,
        planner: QueuePlanner,
        entries: list[QueueEntry],
        run: Run,
    ) -> None:
        for workload in plan.to_resume:
            resume(cluster, writer, workload, run)
        for node in plan.expired_holds:
            if Holds(cluster, writer, "", run.clock).clear_expired(node):
                run.tell(f"cleared the expired hold on {node}")
        admitted = [
            (each.pod, None) for step in plan.admitted for each in step.admissions if QueuedCondition.of(each.pod)
        ]
        due = [*admitted, *islice(conditions_to_write(planner.snapshot, entries), _MOST_CONDITIONS)]
        side_by_side(lambda each: None if run.stop.requested else writer.set_queued_condition(*each), due)


def _let_go(planner: QueuePlanner) -> Iterator[AdmitStep]:
    for job, admissions in planner.let_go:
        is_kept_off = any(each.requirements for each in admissions)
        why = "it can run outside the pools that have a queue" if is_kept_off else "no pool queues what it asks for"
        yield AdmitStep(admissions, job.gang.name if job.gang else None, AdmitOutcome.ADMITTED, Message(why))


def _steps(entries: Sequence[QueueEntry]) -> Iterator[AdmitStep]:
    """A job that waits in several queues has a step only for the first."""
    seen = set[PodId]()
    for item, pods, gang, admissions, _ in entries:
        if admissions:
            yield AdmitStep(admissions, gang, AdmitOutcome.ADMITTED, Message(item.reason))
        elif pod_id(pods[0]) not in seen:
            seen.add(pod_id(pods[0]))
            waiting = [Admission(pod, str(item.pool)) for pod in pods]
            yield AdmitStep(waiting, gang, AdmitOutcome.WAITING, Message(item.reason), item.cause)


def _as_agreed(step: AdmitStep, before: Mapping[PodId, AdmitStep]) -> AdmitStep:
    earlier = [before.get(pod_id(each.pod)) for each in step.admissions]
    if step.outcome is not AdmitOutcome.ADMITTED or all(each and each.outcome is step.outcome for each in earlier):
        return step
    if failed := next((each for each in earlier if each and each.outcome is AdmitOutcome.FAILED), None):
        return failed
    waiting = [Admission(each.pod, each.pool) for each in step.admissions]
    reason = Message("it has become ready since the plan was made; run the command again")
    return AdmitStep(waiting, step.gang, AdmitOutcome.WAITING, reason, QueueCause.READY)
