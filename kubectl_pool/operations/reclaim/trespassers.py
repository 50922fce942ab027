"""One run of `reclaim --trespassers`. No pod waits for the room, so no node is held."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.pods import PodId, display_name, pod_id
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reclaim.planner import want_for_reclaim
from kubectl_pool.engine.reclaim.trespassers import TrespasserPlanner, trespassers
from kubectl_pool.engine.workloads.gangs import want_pod_groups
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION, PoliciesAtWork
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reclaim_plan import Limits, ReclaimPlan, ReclaimStep, StepOutcome
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.probe import probe
from kubectl_pool.operations.read.enforcement import read_for_enforcement
from kubectl_pool.operations.read.placement import read_for_placing
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.reclaim.server_check import checked_by_server
from kubectl_pool.operations.write.failures import refusal_for
from kubectl_pool.operations.write.sequence import WritingOperation
from kubectl_pool.operations.write.stop import Stop


class TrespassersOperation(WritingOperation[ReclaimPlan]):
    """Evicts the Trespassing pods of some pools or, if none is named, of all nodes."""

    def __init__(self, policy: Policy, pools: Sequence[str], limits: Limits) -> None:
        self._policy, self._pools, self._limits = policy, pools, limits
        self._at_work: PoliciesAtWork | None = None
        self._planned_with: Membership | None = None

    def plan(self, cluster: Cluster) -> ReclaimPlan:
        self._planned_with = self._read(cluster)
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

    def apply(self, cluster: LiveCluster, plan: ReclaimPlan, stop: Stop, tell: Callable[[str], None]) -> ReclaimPlan:
        """The user may have taken long to agree, so it plans again, and evicts only the pods that are in both plans."""
        if not plan.served:
            return plan
        agreed = {pod_id(step.pod) for step in plan.served}
        now = {pod_id(step.pod): step for step in self._plan(self._read(cluster), agreed).steps}
        writer, steps = Writer(cluster), list[ReclaimStep]()
        for group in plan.groups:
            if group[0].outcome is not StepOutcome.EVICTED:
                steps += group
            elif refusal := next(filter(None, (_change(step, now.get(pod_id(step.pod))) for step in group)), None):
                steps += (step.as_failed(refusal) for step in group)
            elif stop.requested:
                steps += (step.as_failed(Refusal(RefusalCode.INTERRUPTED, "the run was interrupted")) for step in group)
            else:
                steps += (_evicted(writer, step, tell) for step in group)
        return replace(plan, steps=steps)

    def _read(self, cluster: Cluster) -> Membership:
        reader = SnapshotReader(cluster, None)
        want_for_reclaim(reader, self._policy, self._policy.pools.values())
        read_for_enforcement(reader, self._policy)
        membership = Membership(self._policy, reader.read(required=[kinds.POD, kinds.NODE]))
        pods = [each.pod for each in trespassers(membership, self._pools)]
        want_pod_groups(reader, membership.snapshot.pods.items if self._policy.has_shares else pods)
        return Membership(self._policy, read_for_placing(reader, pods))

    def _plan(self, membership: Membership, only: Collection[PodId] | None = None) -> ReclaimPlan:
        members = [each for each in trespassers(membership, self._pools) if only is None or pod_id(each.pod) in only]
        planner = TrespasserPlanner(membership, InstalledPolicies(membership, self._at_work), self._limits)
        steps, snapshot = list(planner.steps(members)), membership.snapshot
        return ReclaimPlan(steps, snapshot.now, unreadable=snapshot.unreadable, warnings=membership.warnings.messages())


def _change(planned: ReclaimStep, now: ReclaimStep | None) -> Refusal | None:
    """Returns why the pod is not to be evicted after all."""
    if now is None:
        return Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"{display_name(planned.pod)} is gone, or no longer trespasses")
    if isinstance(now.reason, Refusal):
        return now.reason
    if not now.victims[0].costs_no_more_than(planned.victims[0]):
        return Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"evicting {display_name(now.pod)} would now cost other work")
    return None


def _evicted(writer: Writer, step: ReclaimStep, tell: Callable[[str], None]) -> ReclaimStep:
    try:
        writer.evict(step.pod)
    except PoolError as error:
        return step.as_failed(refusal_for(error))
    tell(f"evicted {display_name(step.pod)} from {step.node}")
    try:
        writer.record_event(step.pod, "Reclaimed", f"Evicted by kubectl pool reclaim --trespassers: {step.reason.text}")
    except PoolError as error:
        tell(f"warning: can't record the event: {error}")
    return step
