"""One run of `reclaim`, from the plan to the last pod that is placed."""

from collections.abc import Callable

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.model.reclaim_plan import ReclaimPlan
from kubectl_pool.operations.reclaim.apply import Reclaimer
from kubectl_pool.operations.reclaim.plan import ReclaimRequest, plan_reclaim
from kubectl_pool.operations.reclaim.present_state import PresentState
from kubectl_pool.operations.reclaim.server_check import checked_by_server
from kubectl_pool.operations.write.sequence import DryRun, Ending, User, WritingOperation
from kubectl_pool.operations.write.stop import Stop


class ReclaimOperation(WritingOperation[ReclaimPlan]):
    """One run of `reclaim`."""

    def __init__(self, request: ReclaimRequest, timeout: float) -> None:
        """`timeout` is the seconds that each wait may take. 0 waits for ever."""
        self._request, self._timeout = request, timeout
        self._watched: WatchedCluster | None = None

    def run(self, cluster: Cluster, dry_run: DryRun, user: User[ReclaimPlan]) -> tuple[ReclaimPlan, Ending]:
        """A run that may apply its plan follows the cluster from its first list on, and so never lists it again."""
        if isinstance(cluster, LiveCluster) and dry_run is DryRun.NONE:
            self._watched = WatchedCluster(cluster)
        return super().run(cluster, dry_run, user)

    def plan(self, cluster: Cluster) -> ReclaimPlan:
        return plan_reclaim(self._watched or cluster, self._request)

    def server_dry_run(self, cluster: LiveCluster, plan: ReclaimPlan) -> ReclaimPlan:
        return checked_by_server(cluster, plan)

    def apply(self, cluster: LiveCluster, plan: ReclaimPlan, stop: Stop, tell: Callable[[str], None]) -> ReclaimPlan:
        assert self._watched
        return Reclaimer(PresentState(cluster, self._watched, self._request), self._timeout, stop, tell).carry_out(plan)
