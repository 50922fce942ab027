"""Replaces the pods of workloads in a simulated cluster, to find those that enforcing the rules would leave no node."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.affinity import raw_terms
from kubectl_pool.core.pods.state import node_of
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workloads.kind import RolloutStyle
from kubectl_pool.engine.admission.allowed_nodes import Allowed
from kubectl_pool.engine.admission.decisions import RuleDemand
from kubectl_pool.engine.fit.empty_nodes import EmptyNodes
from kubectl_pool.engine.fit.expected_pods import ExpectedPod, replica
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.funnel import Funnel
from kubectl_pool.engine.fit.new_nodes import stand_in
from kubectl_pool.engine.fit.node_filters import ResourceFilter
from kubectl_pool.engine.fit.reasons import Cause
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pin.context import PinContext
from kubectl_pool.engine.placing.replicas import ReplicaPlacer
from kubectl_pool.engine.reports.findings.pins import ReviewedTemplate
from kubectl_pool.engine.workloads.update_strategy import has_ordinals, ordinal_index, rollout_style, surge_limits

_OF_JOBS = ("Never", "OnFailure")
"""The restart policies of pods that run to completion."""


@dataclass(eq=False)
class NextPods:
    """The pods that one template will make from now on."""

    reviewed: ReviewedTemplate
    demand: RuleDemand
    free: ExpectedPod
    """One of them, as it would be if nothing confined it."""
    enforced: Pod
    """The same pod, as the policies would admit it."""
    present: Sequence[Pod]
    count: int

    def replicas(self) -> list[tuple[int, Pod | None]]:
        """Returns the index of each replica, with the pod that has its place now."""
        workload = self.reviewed.subject.workload
        if has_ordinals(workload):
            by_index = {ordinal_index(pod, workload): pod for pod in self.present}
        else:
            by_index = dict(enumerate(sorted(self.present, key=lambda pod: not node_of(pod))))
        return [(index, by_index.get(index)) for index in range(self.count)]

    def named(self, pod: Pod, index: int) -> Pod:
        template = self.reviewed.template
        return replica(pod, template.workload, index, template) if template else pod

    @property
    def follows_others(self) -> bool:
        return bool(raw_terms(self.enforced, "podAffinity"))


class Misfit(NamedTuple):
    """A replica that would find no node among those that it may use."""

    pods: NextPods
    why: str
    """What keeps it off the allowed nodes that come closest."""
    only_waits: bool
    """Whether it has no node now, and lacks only room, which other pods will give up in time."""
    lacks: Collection[str] = ()
    """The resources that the allowed nodes are short of."""
    rivals: Sequence[NextPods] = ()
    """If it would have a node but for other workloads that must move too, those workloads."""


class Replacing:
    """Replaces pods one at a time, as a node's drain does."""

    def __init__(self, context: PinContext, cluster: SimulatedCluster) -> None:
        self._context, self._view, self._cluster = context, context.view, cluster
        self._empty_nodes = EmptyNodes(self._view.counts)
        self._moved_to: dict[NextPods, set[str]] = {}
        self._allowed: dict[Allowed, list[NodeInfo]] = {}

    def misfits(self, workloads: Sequence[NextPods]) -> Iterator[Misfit]:
        """Judges each workload in the cluster as it is, and then those that pass as all running pods move together."""
        start, failed = self._cluster.checkpoint(), set[NextPods]()
        workloads = [each for each in workloads if each.follows_others or self._is_restricted(each)]
        for pods in workloads:
            misfit = self._first_misfit(pods, pods.replicas())
            self._cluster.roll_back(start)
            if misfit:
                failed.add(pods)
            if misfit := misfit or self._without_room_to_surge(pods):
                yield misfit
        self._moved_to.clear()
        for pods in sorted(workloads, key=lambda each: (each.follows_others, each not in failed)):
            running = [(index, old) for index, old in pods.replicas() if old and node_of(old)]
            if misfit := self._first_misfit(pods, running, is_known_to_fail=pods in failed):
                yield misfit._replace(rivals=self._rivals(misfit))
        self._cluster.roll_back(start)

    def _is_restricted(self, pods: NextPods) -> bool:
        """Whether enforcing takes any node, or any toleration, from the pods."""
        free, enforced = (len(pod["spec"].get("tolerations", ())) for pod in (pods.free.pod, pods.enforced))
        return free > enforced or len(self._allowed_nodes(pods)) < len(self._cluster.nodes)

    def _first_misfit(
        self, pods: NextPods, replicas: Sequence[tuple[int, Pod | None]], *, is_known_to_fail: bool = False
    ) -> Misfit | None:
        """Replaces the replicas until one finds no node. That is not looked into again if it `is_known_to_fail`."""
        placer, has_own_volumes = None, has_ordinals(pods.reviewed.subject.workload)
        for index, old in replicas:
            node = node_of(old) if old else None
            if node and not pods.follows_others and self._empty_nodes.could_any_run(pods.enforced, [node]):
                continue  # it can take its own place again
            new = pods.named(pods.enforced, index)
            if placer is None or has_own_volumes:
                placer = ReplicaPlacer(Fit(self._cluster, new, pods.free.reasons), self._allowed_nodes(pods))
            if old:
                placer.fit.remove(old)
            if info := placer.place(new):
                self._moved_to.setdefault(pods, set()).update({info.name} - {node})
            elif not is_known_to_fail and (misfit := self._misfit(pods, placer.fit, index, is_running=bool(node))):
                return misfit
            elif is_known_to_fail or not has_own_volumes:  # the others are alike, and would fare no better
                break
        return None

    def _without_room_to_surge(self, pods: NextPods) -> Misfit | None:
        """Finds a rollout that must start a new pod before an old one goes, if only forbidden nodes have the room."""
        workload, growth = pods.reviewed.subject.workload, self._context.growth
        if (
            not pods.present
            or rollout_style(workload) is not RolloutStyle.SURGE
            or surge_limits(workload, pods.count)[1]
        ):
            return None
        has_room = ResourceFilter(self._cluster.least_room_for(pods.enforced)).suffice

        def fits_any(pod: Pod, nodes: Sequence[NodeInfo]) -> bool:
            return self._empty_nodes.could_any_run(pod, (info.name for info in nodes if has_room(info)))

        if fits_any(pods.enforced, self._allowed_nodes(pods)) or not fits_any(pods.free.pod, self._cluster.nodes):
            return None
        if any(map(growth.new_nodes, filter(None, pods.demand.allowed.pools))):
            return None
        return Misfit(pods, "its rollout has no room for a new pod beside the old ones", only_waits=True)

    def _misfit(self, pods: NextPods, fit: Fit, index: int, *, is_running: bool) -> Misfit | None:
        """Returns None if a new node would do, or if the replica would fare no better without the rules."""
        growth = self._context.growth
        for pool in filter(None, () if pods.follows_others else pods.demand.allowed.pools):
            if not all(fit.lasting_reasons(stand_in(new, growth.terms(pool), fit)) for new in growth.new_nodes(pool)):
                return None
        allowed = Funnel.of(fit, self._allowed_nodes(pods))
        free = Fit(self._cluster, pods.named(pods.free.pod, index), pods.free.reasons)
        names, info_of = self._empty_nodes.that_could_run(free.pod), self._cluster.infos.get
        lacks_room = allowed.lacks_only_room
        would_wait = () if lacks_room else (Funnel.of(free, [info_of(name)]).lacks_only_room for name in names)
        if not (any(would_wait) or any(free.fits(info_of(name)) is not False for name in names)):
            return None
        lacks = {each.subject for each in allowed.reasons if each.cause is Cause.RESOURCES and lacks_room}
        only_waits = not is_running and (lacks_room or _has_room_after_jobs(allowed))
        return Misfit(pods, allowed.why_not(self._view, pods.demand.home), only_waits, lacks)

    def _allowed_nodes(self, pods: NextPods) -> list[NodeInfo]:
        pool_of, allowed = self._view.pool_of_node, pods.demand.allowed
        if allowed not in self._allowed:
            self._allowed[allowed] = [
                info
                for info in self._cluster.nodes
                if (pool := pool_of(info.name)) is UNKNOWN or allowed.includes(info.name, pool)
            ]
        return self._allowed[allowed]

    def _rivals(self, misfit: Misfit) -> list[NextPods]:
        """Returns the workloads that have moved to nodes that these pods could use, and take what they lack there.

        For pods with pod affinity, any move counts, since it may take away the pod that they must be near.
        """
        pods, requests_of = misfit.pods, self._view.counts.requests_with_slot
        usable = set(self._empty_nodes.that_could_run(pods.enforced))
        moved = (each for each, nodes in self._moved_to.items() if (nodes if pods.follows_others else nodes & usable))
        others = (each for each in moved if each is not pods)
        return [each for each in others if not misfit.lacks or any(map(requests_of(each.enforced).get, misfit.lacks))]


def _has_room_after_jobs(funnel: Funnel) -> bool:
    """Whether only pods that run to completion are in the way, as through anti-affinity or a host port."""
    nodes = funnel.matching
    with funnel.fit.without(
        [pod for info in nodes for pod in info.pods if pod["spec"].get("restartPolicy") in _OF_JOBS]
    ):
        return (after := Funnel.of(funnel.fit, nodes)).may_fit or after.lacks_only_room
