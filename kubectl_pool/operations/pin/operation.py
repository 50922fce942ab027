"""`pin` and `unpin` on a cluster, from the plan to the end of the last rollout."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.model.pin_plan import Change, Outcome, PinPlan, RolloutResult
from kubectl_pool.model.pin_request import PinRequest
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.pin.apply import apply_change, not_changed, with_fields_returned
from kubectl_pool.operations.pin.plan import plan_again, plan_pins
from kubectl_pool.operations.pin.wait import RolloutWaiter, WaitOptions
from kubectl_pool.operations.read.scope import Scope
from kubectl_pool.operations.write.sequence import WritingOperation
from kubectl_pool.operations.write.stop import Stop

_INTERRUPTED = Refusal(RefusalCode.INTERRUPTED, "interrupted before it; run again to finish")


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
        writer = Writer(cluster, dry_run=True)
        return replace(plan, changes=[self._write(cluster, writer, change) for change in plan.changes])

    def apply(self, cluster: LiveCluster, plan: PinPlan, stop: Stop, tell: Callable[[str], None]) -> PinPlan:
        """Makes the changes in order, until the user asks it to stop or a rollout stalls."""
        writer, results = Writer(cluster), list[Change]()
        stalled: Refusal | None = None
        for change in plan.changes:
            if not (stop.requested or stalled):
                change = with_fields_returned(self._write(cluster, writer, change), writer)
                if change.writes:
                    tell(f"{change.outcome.lower()} {change.title}")
                if self.wait:
                    change = RolloutWaiter(cluster, self.wait, stop, tell).wait(change)
                if change.rollout is RolloutResult.STALLED:
                    stalled = Refusal(RefusalCode.EARLIER_ROLLOUT_STALLED, f"{change.title} stalled before it")
            elif change.writes:
                change = not_changed(change, Outcome.SKIPPED if stalled else Outcome.FAILED, stalled or _INTERRUPTED)
            results.append(change)
        return replace(plan, changes=results)

    def _write(self, cluster: LiveCluster, writer: Writer, change: Change) -> Change:
        return apply_change(cluster, writer, change, partial(plan_again, cluster, self.request))
