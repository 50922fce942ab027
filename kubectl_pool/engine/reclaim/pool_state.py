"""Puts together the parts that a plan for one pool works with."""

from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.eviction.ledger import Evictions
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.reclaim.candidates import Candidates
from kubectl_pool.engine.reclaim.diagnosis import Diagnosis
from kubectl_pool.engine.reclaim.preemption import PreemptionCheck
from kubectl_pool.engine.reclaim.room import ReclaimableRoom
from kubectl_pool.engine.teams.ledger import ShareLedger
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.model.reclaim_plan import Limits
from kubectl_pool.model.rules import Pool


class PoolState:
    """One pool as the steps of a plan leave it. Rolling `cluster` back rolls every part back."""

    def __init__(self, view: ClusterView, pool: Pool, limits: Limits) -> None:
        shares = Shares(view)
        # A hold on one node does not keep a replacement from taking a device on the network from another.
        self.cluster = SimulatedCluster(view.counts, frees_network_devices=False)
        self.candidates = Candidates(view, shares, pool)
        self.shares = ShareLedger(view, shares, pool.name, self.cluster)
        self.evictions = Evictions(view, self.cluster, shares, InstalledPolicies(view), limits)
        self.preemption = PreemptionCheck(self.cluster, self.evictions, self.candidates.not_to_preempt)
        self._rooms: dict[str | None, ReclaimableRoom] = {}

    def room_for(self, guaranteed_team: str | None) -> ReclaimableRoom:
        """Returns the room for a job within that team's guarantee, to which other teams' own pods give way too."""
        if guaranteed_team not in self._rooms:
            room = ReclaimableRoom(self.cluster, self.candidates, self.evictions, self.preemption, guaranteed_team)
            self._rooms[guaranteed_team] = room
        return self._rooms[guaranteed_team]

    def diagnosis_for(self, guaranteed_team: str | None) -> Diagnosis:
        return Diagnosis(self.room_for(guaranteed_team), self.candidates, self.preemption, guaranteed_team)
