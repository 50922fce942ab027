"""`pin` and `unpin` on a cluster, from the plan to the end of the last rollout."""

from dataclasses import dataclass, replace

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.model.pin_plan import ObjectChange, Outcome, PinPlan, RolloutResult, title_of
from kubectl_pool.model.pin_request import PinRequest
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.pin.apply import ChangeWriter, not_changed
from kubectl_pool.operations.pin.plan import plan_pins
from kubectl_pool.operations.pin.wait import RolloutWaiter, WaitOptions
from kubectl_pool.operations.read.scope import Scope
from kubectl_pool.operations.write.run import Run
from kubectl_pool.operations.write.sequence import WritingOperation

_INTERRUPTED = Refusal(RefusalCode.INTERRUPTED, "the run was interrupted before this change; run it again to finish")


@dataclass(frozen=True)
class PinOperation(WritingOperation[PinPlan]):
    """One run of `pin` or `unpin` on a cluster."""

    request: PinRequest
    scope: Scope
    wait: WaitOptions | None
    """How to wait for each rollout before the next change, or None not to wait."""

    def plan(self, cluster: Cluster) -> PinPlan:
        return plan_pins(cluster, self.request, self.scope)

    def server_dry_run(self, cluster: LiveCluster, plan: PinPlan) -> PinPlan:
        writer = ChangeWriter(cluster, self.request, dry_run=True)
        return replace(plan, objects=[writer.write(change) for change in plan.objects])

    def apply(self, cluster: LiveCluster, plan: PinPlan, run: Run) -> PinPlan:
        """Makes the changes in order, until the user asks it to stop or a rollout stalls."""
        writer, results = ChangeWriter(cluster, self.request), list[ObjectChange]()
        stalled: Refusal | None = None
        for change in plan.objects:
            if run.stop.requested or stalled:
                change = not_changed(change, Outcome.SKIPPED if stalled else Outcome.FAILED, stalled or _INTERRUPTED)
            else:
                change = writer.write(change)
                for each in change.writing:
                    run.tell(f"{each.outcome.lower()} {each.title}")
                if self.wait:
                    change = RolloutWaiter(cluster, self.wait, run).wait(change)
                if any(each.rollout is RolloutResult.STALLED for each in change.changes):
                    text = f"the rollout of {title_of(change.subject)}, which came earlier in the plan, stalled"
                    stalled = Refusal(RefusalCode.EARLIER_ROLLOUT_STALLED, text)
            results.append(change)
        return replace(plan, objects=results)
