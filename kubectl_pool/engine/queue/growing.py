"""Finds the pools in which an autoscaler would add a node for a pod. It does so only for a pod that has no gate."""

from typing import NamedTuple

from kubectl_pool.core.objects import Labels
from kubectl_pool.core.selectors import Requirement
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.new_nodes import stand_in
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.pools.growth import Growth
from kubectl_pool.engine.queue.jobs import Member
from kubectl_pool.engine.resources.claims import names_claims


class NewNode(NamedTuple):
    """A node that an autoscaler would add."""

    labels: Labels
    in_pool: tuple[Requirement, ...]
    """Requirements that it meets, and that keep a pod to its pool."""


class GrowingPools:
    """The pools of one snapshot that grow."""

    def __init__(self, view: ClusterView, cluster: SimulatedCluster) -> None:
        self._cluster, self._growth = cluster, Growth(view)
        self.names = [pool for pool in view.rules.pools if self._growth.new_nodes(pool)]

    def new_node(self, member: Member, pool: str) -> NewNode | None:
        """We do not know which devices a new node would publish, so there is none for a pod with resource claims."""
        pod, allowed = member.pod, member.shape.allowed
        if pool not in self.names or pool not in allowed.pools or allowed.nodes or names_claims(pod):
            return None
        fit = Fit(self._cluster, pod)
        for new in self._growth.new_nodes(pool):
            for term in filter(new.labels_meeting, self._growth.terms(pool)):
                if not fit.lasting_reasons(info := stand_in(new, [term], fit)):
                    return NewNode(info.labels, term)
        return None
