"""Replaces a workload's pods in a simulated cluster, in the order in which its controller would."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods.state import is_ready, node_of
from kubectl_pool.core.workloads.kind import PodRole, RolloutStyle
from kubectl_pool.core.workloads.table import workload_kind_of
from kubectl_pool.core.workloads.templates import Template
from kubectl_pool.engine.fit.expected_pods import ExpectedPod, replica
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import OWN_SELECTORS, Cause, verdict
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.placing.replicas import ReplicaPlacer
from kubectl_pool.engine.workloads.update_strategy import (
    has_ordinals,
    ordinal_index,
    partition_of,
    rollout_style,
    surge_limits,
    why_pods_stay,
)


class Stall(NamedTuple):
    """The point at which a simulated rollout could not go on."""

    fit: Fit
    """The fit of the pod that found no node."""
    nodes: Sequence[NodeInfo]
    """The nodes that were tried for it."""
    placed: int
    """How many new pods had found a node until then."""


@dataclass(eq=False)
class RolloutSimulation:
    """The rollout of one workload. A run changes the simulated cluster, and returns None if the rollout ends."""

    cluster: SimulatedCluster
    workload: Workload
    template: Template
    expected: ExpectedPod
    """The pod that the new template gives."""
    replicas: int
    """How many new pods there are to be, which is fewer than the workload wants if a partition keeps some."""
    old: Sequence[Pod]
    """The pods to be replaced."""
    nodes: Sequence[NodeInfo]
    """The nodes on which the new pods may be placed."""
    target: Collection[str]
    """The names of the nodes that the pin requires or prefers. For an unpin, those that the pods can stay on."""
    is_changed: bool
    """It is False for a template whose pods are replaced only because another of its workload's templates changes."""
    unknowns: set[str] = field(default_factory=set)
    """What is unknown about the fit of the pods that were placed."""

    def run(self) -> Stall | None:
        """Simulates each step of the rollout, where we model how the workload's controller takes them.

        If it `keeps_old_pods_to_the_end`, the caller removes those once all the workload's templates are placed.
        """
        style = rollout_style(self.workload)
        if self.template.role is PodRole.PER_NODE:
            return self._on_each_node()
        if why_pods_stay(self.workload):
            return self.run_end_state()
        if style is RolloutStyle.ORDINAL:
            return self._in_order({ordinal_index(pod, self.workload): pod for pod in self.old})
        if style is RolloutStyle.SURGE:
            return self.run_with_surge()
        if self.keeps_old_pods_to_the_end:
            return self._in_order({})
        return self.run_end_state()

    def run_end_state(self) -> Stall | None:
        """Simulates only the state in which any rollout ends: all old pods are gone, and all new ones are placed."""
        self.cluster.remove_all(self.old)
        return self._in_order({})

    @property
    def overlap(self) -> int:
        """How many new pods must be running before the first old one may go."""
        if not self.old or why_pods_stay(self.workload):
            return 0
        if (style := rollout_style(self.workload)) is RolloutStyle.BESIDE:
            return self.replicas
        if style is RolloutStyle.SURGE:
            return int(surge_limits(self.workload, self.replicas)[1] == 0)
        return int(self.surges_on_each_node and self.template.role is PodRole.PER_NODE)

    @property
    def keeps_old_pods_to_the_end(self) -> bool:
        return rollout_style(self.workload) is RolloutStyle.BESIDE and not why_pods_stay(self.workload)

    @property
    def needs_new_pod_while_old_one_runs(self) -> bool:
        """Whether the last old pod goes only after some new pod has started."""
        if not self.old or why_pods_stay(self.workload):
            return False
        if (style := rollout_style(self.workload)) is RolloutStyle.SURGE:
            return surge_limits(self.workload, self.replicas)[1] < self.replicas
        return bool(self.overlap) or (style is RolloutStyle.ORDINAL and len(self.old) > 1)

    def way_out_of_overlap(self, otherwise: str, is_enough: Callable[[int], bool] = lambda _: True) -> str:
        """Returns how to let old pods go before new ones run, or `otherwise` if the workload's kind has no such way.

        `is_enough` says whether a value of maxUnavailable would do.
        """
        if rollout_style(self.workload) is not RolloutStyle.SURGE:
            return otherwise
        _, now = surge_limits(self.workload, self.replicas)
        needed = bisect_left(range(self.replicas), True, min(now + 1, self.replicas), key=is_enough)
        outage = ", which lets all its pods be down at once" if needed == self.replicas else ""
        return f"raise its maxUnavailable from {now} to {needed}{outage}"

    @property
    def can_recreate(self) -> bool:
        """Whether its kind has the strategy Recreate, which removes all old pods first."""
        return any(each.value == "Recreate" for each in workload_kind_of(self.workload).rollout_if)

    def new_pod(self, index: int) -> Pod:
        return replica(self.expected.pod, self.workload, index, self.template)

    @property
    def surges_on_each_node(self) -> bool:
        """Whether a node's new pod is started while its old one still runs, in a workload with a pod on each node."""
        surge = value_at(self.workload, "spec", "updateStrategy", "rollingUpdate", "maxSurge")
        return surge not in (None, 0, "0%") and not why_pods_stay(self.workload)

    def run_with_surge(self, max_unavailable: int | None = None) -> Stall | None:
        """Runs a rollout of the style SURGE, with the workload's own maxUnavailable unless one is given."""
        surge, own = surge_limits(self.workload, self.replicas)
        unavailable = max_unavailable or own
        # Unready pods go first. The order of the rest is open, so assume the worst: that those on the target go last.
        old = sorted(self.old, key=lambda pod: (not is_ready(pod), node_of(pod) not in self.target))
        placed, placer = 0, self._placer(0)
        while placed < self.replicas or old:
            may_add = placed < self.replicas and placed + len(old) < self.replicas + surge
            if may_add and self._place(placer, placed):
                placed += 1
            elif not old or placed + len(old) <= self.replicas - unavailable:
                return Stall(placer.fit, self.nodes, placed)
            else:
                placer.fit.remove(old.pop())
        return None

    def _in_order(self, old_by_index: Mapping[int | None, Pod]) -> Stall | None:
        """Places the new pods from the last down to the partition, each after the old pod of its index has gone."""
        placer, first = self._placer(0), partition_of(self.workload) if has_ordinals(self.workload) else 0
        for placed, index in enumerate(reversed(range(first, first + self.replicas))):
            if value_at(self.workload, "spec", "volumeClaimTemplates"):  # each pod has volumes of its own
                placer = self._placer(index)
            if index in old_by_index:
                placer.fit.remove(old_by_index[index])
            if not self._place(placer, index):
                return Stall(placer.fit, self.nodes, placed)
        return None

    def _on_each_node(self) -> Stall | None:
        """The controller wants a pod on each node that the template selects and tolerates, and on no other."""
        fit, placed = Fit(self.cluster, self.expected.pod, self.expected.reasons), 0
        old_by_node: dict[str | None, list[Pod]] = {}
        for pod in self.old:
            old_by_node.setdefault(node_of(pod), []).append(pod)
        for info in self.nodes:
            for pod in () if self.surges_on_each_node else old_by_node.get(info.name, ()):
                fit.remove(pod)
            reasons = fit.reasons(info)
            if any(reason.cause in (*OWN_SELECTORS, Cause.TAINT) for reason in reasons):
                continue
            if verdict(reasons) is False:
                return Stall(fit, [info], placed)
            self.unknowns.update(reason.text for reason in reasons)
            fit.place(self.new_pod(placed), info)
            placed += 1
            for pod in old_by_node.get(info.name, ()):
                fit.remove(pod)
        return None

    def _placer(self, index: int) -> ReplicaPlacer:
        fit = Fit(self.cluster, self.new_pod(index), self.expected.reasons)
        return ReplicaPlacer(fit, self.nodes, self.target)

    def _place(self, placer: ReplicaPlacer, index: int) -> bool:
        pod = self.new_pod(index)
        placer.fit.remove(pod)  # a pod with an ordinal keeps its name, so a terminating one must be gone first
        is_placed = placer.place(pod) is not None
        self.unknowns |= placer.unknowns
        return is_placed
