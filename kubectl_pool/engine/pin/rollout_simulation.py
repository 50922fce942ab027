"""Plays a workload's rollout through in a SimulatedCluster, as its controller would, to see whether it ends."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods import is_ready, node_of
from kubectl_pool.engine.fit.expected_pods import Expected, replica
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.placing import ReplicaPlacer
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.workloads.restarts import ordinal_index, partition_of


@dataclass
class Rehearsal:
    """Each play changes the room, and returns the Fit of the pod that found no node, or None if all found one."""

    room: SimulatedCluster
    workload: Workload
    expected: Expected
    replicas: int
    old: Sequence[Pod]
    nodes: Sequence[NodeInfo]
    """Where the new pods may go."""
    target: Collection[str]
    placed: int = 0
    doubts: set[str] = field(default_factory=set)

    def rolling(self) -> Fit | None:
        if self.workload["kind"] == "StatefulSet":
            return self._one_by_one()
        if (
            kind_of(self.workload) == kinds.DEPLOYMENT
            and value_at(self.workload, "spec", "strategy", "type") != "Recreate"
        ):
            return self._surging()
        return self.all_at_once()

    def all_at_once(self) -> Fit | None:
        """Where any rollout must end: the old pods gone, and the new ones placed."""
        self.placed, placer = 0, self._placer(0)
        for pod in self.old:
            placer.fit.remove(pod)
        has_own_claims = value_at(self.workload, "spec", "volumeClaimTemplates")
        for index in self._indexes():
            placer = self._placer(index) if has_own_claims else placer
            if not self._place(placer, index):
                return placer.fit
        return None

    def _surging(self) -> Fit | None:
        surge, unavailable = rolling_limits(self.workload, self.replicas)
        # Unready pods go first. Among the rest we can't tell, so assume the worst: that those on the target go last.
        old = sorted(self.old, key=lambda pod: (not is_ready(pod), node_of(pod) not in self.target))
        self.placed, placer = 0, self._placer(0)
        while self.placed < self.replicas or old:
            may_add = self.placed < self.replicas and self.placed + len(old) < self.replicas + surge
            if may_add and self._place(placer, self.placed):
                continue
            if not old or self.placed + len(old) <= self.replicas - unavailable:
                return placer.fit
            placer.fit.remove(old.pop())
        return None

    def _one_by_one(self) -> Fit | None:
        old = {ordinal_index(pod, self.workload): pod for pod in self.old}
        has_own_claims = value_at(self.workload, "spec", "volumeClaimTemplates")
        self.placed, placer = 0, self._placer(0)
        for index in self._indexes():
            placer = self._placer(index) if has_own_claims else placer
            if index in old:
                placer.fit.remove(old[index])
            if not self._place(placer, index):
                return placer.fit
        return None

    def _indexes(self) -> range:
        """A StatefulSet replaces its pods from the last down to its partition."""
        return range(self.replicas - 1, partition_of(self.workload) - 1, -1)

    def _placer(self, index: int) -> ReplicaPlacer:
        fit = Fit(self.room, replica(self.expected.pod, self.workload, index), self.expected.reasons)
        return ReplicaPlacer(fit, self.nodes, self.target)

    def _place(self, placer: ReplicaPlacer, index: int) -> bool:
        pod = replica(self.expected.pod, self.workload, index)
        placer.fit.remove(pod)  # a StatefulSet's pod keeps its name, so a terminating one must be gone first
        found = placer.place(pod) is not None
        self.placed += found
        self.doubts |= placer.doubts
        return found


def rolling_limits(deployment: Workload, replicas: int) -> tuple[int, int]:
    """maxSurge rounds up and maxUnavailable down; if both come to zero, one pod may be unavailable."""

    def scaled(name: str) -> float:
        value = value_at(deployment, "spec", "strategy", "rollingUpdate", name)
        if isinstance(value, int):
            return value
        percent = str(value).removesuffix("%")
        return (int(percent) if percent.isdecimal() else 25) * replicas / 100

    surge, unavailable = math.ceil(scaled("maxSurge")), math.floor(scaled("maxUnavailable"))
    return surge, unavailable or int(not surge)
