"""One run of `reclaim --trespassers`. No pod waits for the room, so no node is held."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.pods.state import PodId, display_name, pod_id
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.reclaim.trespassers import TrespasserPlanner, trespassers
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION, PoliciesAtWork
from kubectl_pool.model.reclaim_plan import Limits, ReclaimPlan, ReclaimStep, StepOutcome
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.operations.probe import probe
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.reclaim.evictor import Evictor
from kubectl_pool.operations.reclaim.plan import read_for_reclaim
from kubectl_pool.operations.reclaim.present_state import with_present_workloads
from kubectl_pool.operations.reclaim.server_check import checked_by_server
from kubectl_pool.operations.write.events import Events
from kubectl_pool.operations.write.failures import refusal_for
from kubectl_pool.operations.write.run import INTERRUPTED, Run
from kubectl_pool.operations.write.sequence import WritingOperation


class TrespassersOperation(WritingOperation[ReclaimPlan]):
    """Evicts the Trespassing pods of some pools or, if none is named, of all nodes."""

    def __init__(self, rules: RuleSet, pools: Sequence[str], limits: Limits, timeout: float) -> None:
        self._rules, self._pools, self._limits, self._timeout = rules, pools, limits, timeout
        self._at_work: PoliciesAtWork | None = None
        self._planned_with: ClusterView | None = None

    def plan(self, cluster: Cluster) -> ReclaimPlan:
        self._planned_with = ClusterView(self._rules, read_for_reclaim(SnapshotReader(cluster, None), self._rules))
        return self._plan(self._planned_with)

    def server_dry_run(self, cluster: LiveCluster, plan: ReclaimPlan) -> ReclaimPlan:
        """It also tries the admission policies, since a replacement would come back past one that does nothing."""
        assert self._planned_with
        if plan.served:
            # Nothing is evicted on the strength of a mutating policy that has not been seen to work.
            has_mutated = any(
                ADDITIONS_ANNOTATION in annotations_of(pod) for pod in self._planned_with.snapshot.pods.items
            )
            self._at_work = probe(cluster, self._planned_with) or PoliciesAtWork(validating=True, mutating=has_mutated)
            plan = self._plan(self._planned_with)
        return checked_by_server(cluster, plan)

    def apply(self, cluster: LiveCluster, plan: ReclaimPlan, run: Run) -> ReclaimPlan:
        """The user may have taken long to agree, so it plans again, and evicts only the pods that are in both plans."""
        if not (agreed := {pod_id(step.pod): step.pod for step in plan.served}):
            return plan
        snapshot = with_present_workloads(
            cluster, self._rules, read_for_reclaim(SnapshotReader(cluster, None), self._rules), agreed.values()
        )
        now = {pod_id(step.pod): step for step in self._plan(ClusterView(self._rules, snapshot), agreed).steps}
        events = Events(writer := Writer(cluster), "kubectl pool reclaim --trespassers")
        evictor, steps = Evictor(cluster, writer, events, run, self._timeout), list[ReclaimStep]()
        for group in plan.groups:
            if group[0].outcome is not StepOutcome.EVICTED:
                steps += group
            elif refusal := _why_not_now(run, group, now):
                steps += (step.as_failed(refusal) for step in group)
            else:  # a gang that has lost one pod is of no use, so each of the others is tried whatever happens
                steps += (_evicted(evictor, step) for step in group)
        return replace(plan, steps=steps, warnings=[*plan.warnings, *events.warnings])

    def _plan(self, view: ClusterView, only: Collection[PodId] | None = None) -> ReclaimPlan:
        members = [each for each in trespassers(view, self._pools) if only is None or pod_id(each.pod) in only]
        planner = TrespasserPlanner(view, InstalledPolicies(view, self._at_work), self._limits)
        steps, snapshot = list(planner.steps(members)), view.snapshot
        return ReclaimPlan(steps, snapshot.now, unreadable=snapshot.unreadable, warnings=view.warnings.messages())


def _why_not_now(run: Run, group: Sequence[ReclaimStep], now: Mapping[PodId, ReclaimStep]) -> Refusal | None:
    for planned in group:
        if (step := now.get(pod_id(planned.pod))) is None:
            text = f"{display_name(planned.pod)} is gone, or no longer trespasses"
            return Refusal(RefusalCode.CHANGED_SINCE_PLAN, text)
        if isinstance(step.reason, Refusal):
            return step.reason
        if refusal := step.victims[0].unforeseen_by(planned.victims[0]):
            return refusal
    return INTERRUPTED if run.stop.requested else None


def _evicted(evictor: Evictor, step: ReclaimStep) -> ReclaimStep:
    try:
        evictor.evict(step.victims[0], f"since {step.reason.text}")
    except PoolError as error:
        return step.as_failed(refusal_for(error))
    return step
