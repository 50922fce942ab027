"""`reclaim`, from the plan to the last binding."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.errors import PoolError
from kubectl_pool.model.reclaim_plan import ReclaimPlan, ReclaimStep
from kubectl_pool.operations.reclaim.apply import Reclaimer, failed
from kubectl_pool.operations.reclaim.plan import ReclaimRequest, plan_reclaim
from kubectl_pool.operations.write.failures import refusal_for
from kubectl_pool.operations.write.sequence import WritingOperation
from kubectl_pool.operations.write.stop import Stop


@dataclass(frozen=True)
class ReclaimOperation(WritingOperation[ReclaimPlan]):
    """One run of `reclaim`."""

    request: ReclaimRequest
    timeout: float
    """The seconds to wait for the victims of each step to go. 0 waits for ever."""

    def plan(self, cluster: Cluster) -> ReclaimPlan:
        return plan_reclaim(cluster, self.request)

    def server_dry_run(self, cluster: LiveCluster, plan: ReclaimPlan) -> ReclaimPlan:
        writer = Writer(cluster, dry_run=True)

        def checked(step: ReclaimStep) -> ReclaimStep:
            try:
                for victim in step.victims:
                    writer.evict(victim.pod)
                if step.node:
                    writer.bind(step.pod, step.node)
            except PoolError as error:
                return failed(step, refusal_for(error))
            return step

        return replace(plan, steps=[checked(step) for step in plan.steps])

    def apply(self, cluster: LiveCluster, plan: ReclaimPlan, stop: Stop, tell: Callable[[str], None]) -> ReclaimPlan:
        return Reclaimer(cluster, self.request, self.timeout, stop, tell).carry_out(plan)
