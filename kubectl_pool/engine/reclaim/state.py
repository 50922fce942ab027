"""Everything that the steps of a plan change, kept in one place so that it can be rolled back as a whole."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import PodId, is_terminating, node_of, pod_id, pod_priority
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reclaim.budgets import Budgets
from kubectl_pool.engine.reclaim.candidates import Candidates
from kubectl_pool.engine.reclaim.losses import Losses
from kubectl_pool.engine.reclaim.lost_groups import LostGroup
from kubectl_pool.engine.reclaim.replacements import Replacements
from kubectl_pool.engine.teams.running_total import RunningTotal
from kubectl_pool.model.policy import Team
from kubectl_pool.model.reclaim_plan import Limits, Replacement, Victim
from kubectl_pool.model.reports import Share


@dataclass(frozen=True)
class Tally:
    """What the steps so far have used up or decided, beside where pods are. It is replaced, and never changed."""

    lowest_protected: Mapping[str, Pod]
    """For each node, the pod of lowest priority on it that is the pool's own or is Guaranteed."""
    evicted: frozenset[PodId] = frozenset()
    disruptions: Counter[str] = field(default_factory=Counter)
    """How many disruptions each budget has lost, by its `namespace/name`."""
    lost_pods: Counter[str] = field(default_factory=Counter)
    """How many pods each controller has lost, by its UID."""
    replacements: Mapping[PodId, Replacement] = field(default_factory=dict)
    """What becomes of each victim's replacement, as far as that has been decided."""
    unplaced: tuple[Pod, ...] = ()
    """The victims whose replacements were found no node that we are sure of."""
    lost: frozenset[LostGroup] = frozenset()
    """The groups of pods that have lost their work with a victim, so that evicting more of them costs no more."""
    held: frozenset[str] = frozenset()
    """The nodes of the gang that is being planned, to none of which a replacement can go."""
    promised: frozenset[str] = frozenset()
    """The nodes that a replacement which can preempt is to go to."""
    closed: frozenset[str] = frozenset()
    """The nodes that earlier groups have promised. A step that had one would hold it against that replacement."""
    versions: Mapping[str, object] = field(default_factory=dict)
    """For each node whose pods have changed, a value that differs after every change."""
    guarantee_of: str | None = None
    """The team of the pods that are being planned, if they would be Guaranteed."""
    team_totals: Mapping[Team, RunningTotal] = field(default_factory=dict)
    """For each team that has had pods served, what it holds of the pool with them."""
    counted: Mapping[PodId, tuple[Pod, Share]] = field(default_factory=dict)
    """The waiting pods that `team_totals` have, with the share that each was served with."""


class Checkpoint(NamedTuple):
    """A state to return to."""

    moves: int
    tally: Tally


class ReclaimState:
    """The cluster as it will be after the steps that have been planned so far, with what those steps have cost."""

    def __init__(self, membership: Membership, candidates: Candidates, limits: Limits) -> None:
        # A hold on one node does not keep a replacement from taking a device on the network from another.
        self.cluster = SimulatedCluster(membership.counts, frees_network_devices=False)
        self.budgets = Budgets(membership.snapshot)
        self.losses = Losses(membership, candidates.gangs)
        self.installed = InstalledPolicies(membership)
        self.replacements = Replacements(self.cluster, membership.ownership, self.installed)
        self.limits = limits
        self.nodes = {name: self.cluster.infos.get(name) for name in candidates.nodes}
        """The nodes of the pool."""
        self.candidates = candidates
        lowest: dict[str, Pod] = {}
        for pod in candidates.not_to_preempt:
            if node := node_of(pod):
                lowest[node] = min(pod, lowest.get(node, pod), key=pod_priority)
        self.tally = Tally(lowest)

    @property
    def evictions_left(self) -> int:
        return self.limits.max_evictions - len(self.tally.evicted)

    def open_nodes(self) -> list[NodeInfo]:
        """Returns the nodes of the pool that a step may still have."""
        return [info for name, info in self.nodes.items() if name not in self.tally.closed]

    def close_promised_nodes(self) -> None:
        """Keeps all later steps off the nodes that are promised so far. The steps of one gang do not need this."""
        self.tally = replace(self.tally, closed=self.tally.promised)

    def candidates_on(self, node: str) -> list[Pod]:
        """Returns the node's remaining candidates for the pods that are being planned, the least important first."""
        evicted, team = self.tally.evicted, self.tally.guarantee_of
        pods = self.candidates.on_node[node]
        return [pod for pod in pods if pod_id(pod) not in evicted and self.candidates.gives_way_to(pod, team)]

    def leaving(self, info: NodeInfo) -> list[Pod]:
        """Returns the node's terminating pods whose room can be counted on."""
        return [pod for pod in info.pods if is_terminating(pod) and self.candidates.is_leaving(pod)]

    def budgets_allow(self, victims: Iterable[Pod]) -> bool:
        return self.budgets.allow(self.losses.with_dependents(victims), self.tally.disruptions)

    def serve(self, pod: Pod, info: NodeInfo, victims: Sequence[Pod], leaving: Sequence[Pod] = ()) -> None:
        """Evicts the victims, lets the terminating pods in `leaving` go, and places the waiting pod on the node."""
        self.cluster.remove_all([*victims, *leaving])
        self.cluster.move(pod, info, 1)
        old = self.tally
        lost_pods = old.lost_pods + self.losses.counted(victims)
        self.tally = replace(
            old,
            lowest_protected={
                **old.lowest_protected,
                info.name: min(pod, old.lowest_protected.get(info.name, pod), key=pod_priority),
            },
            evicted=old.evicted | set(map(pod_id, victims)),
            disruptions=old.disruptions + self.budgets.disruptions(self.losses.with_dependents(victims)),
            lost_pods=lost_pods,
            lost=old.lost.union(filter(None, (self.losses.lost_with(each, lost_pods) for each in victims))),
            versions={**old.versions, info.name: object()},
        )

    def replacement_of(self, victim: Pod, held_node: str) -> Replacement:
        """Returns what becomes of an evicted pod's replacement. The first call places it, which uses up room."""
        old = self.tally
        if pod_id(victim) not in old.replacements:
            loss = self.losses.of(victim, old.lost_pods)
            found = self.replacements.place(victim, {held_node, *old.held}, loss)
            unplaced = old.unplaced if found.node else (*old.unplaced, victim)
            versions = {**old.versions, found.node: object()} if found.node else old.versions
            replacements = {**old.replacements, pod_id(victim): found}
            self.tally = replace(old, replacements=replacements, unplaced=unplaced, versions=versions)
        return self.tally.replacements[pod_id(victim)]

    def as_victim(self, evicted: Pod, held_node: str) -> Victim:
        return self.losses.as_victim(evicted, self.tally.lost_pods, self.replacement_of(evicted, held_node))

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.cluster.checkpoint(), self.tally)

    def roll_back(self, checkpoint: Checkpoint) -> None:
        """Undoes everything since the checkpoint. A `Fit` that was made since then must not be used again."""
        self.cluster.roll_back(checkpoint.moves)
        self.tally = checkpoint.tally
