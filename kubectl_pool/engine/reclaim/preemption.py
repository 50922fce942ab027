"""Finds out whether the replacement of a victim could preempt one of the pool's own pods.

A pod that fits nowhere preempts pods of lower priority, and the scheduler knows nothing of pools.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, node_of, pod_priority
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.likeness import likeness
from kubectl_pool.engine.fit.node_filters import ResourceFilter
from kubectl_pool.engine.reclaim.state import ReclaimState, Tally
from kubectl_pool.model.refusal import Refusal, RefusalCode


class PreemptionRisk(NamedTuple):
    """A victim whose replacement could preempt a pod of the pool."""

    victim: Pod
    replacement: Pod
    preempted: Pod
    node: str

    def refusal(self) -> Refusal:
        return Refusal(
            RefusalCode.REPLACEMENT_WOULD_PREEMPT,
            f"the replacement of {display_name(self.victim)}, at priority {pod_priority(self.replacement)}, fits "
            f"nowhere else and would come back by preempting {display_name(self.preempted)} "
            f"(give its workload another PriorityClass, with a value of {pod_priority(self.preempted)} or less, "
            "or with preemptionPolicy: Never)",
        )


class _KnownRisk(NamedTuple):
    """A node on which some replacement could preempt, for as long as the node has this version."""

    node: str
    version: object
    preempted: Pod


class PreemptionCheck:
    """Looks for preemption risks in the state of one plan."""

    def __init__(self, state: ReclaimState, protected: Iterable[Pod]) -> None:
        """`protected` are the pods that must not be preempted, whether they are on the pool's nodes or wait."""
        self._state = state
        self._lowest_priority = min(map(pod_priority, protected), default=0)
        self._risks: dict[bytes, list[_KnownRisk]] = {}
        self._room: tuple[Tally | None, dict[Hashable, set[str]]] = None, {}

    def can_preempt(self, victim: Pod) -> bool:
        """Whether the victim's replacement has the priority, and the policy, to preempt any pod of the pool."""
        pod = self._state.replacements.pod_for(victim)
        if pod is None or pod["spec"].get("preemptionPolicy") == "Never":
            return False
        return pod_priority(pod) > self._lowest_priority

    def certain_risk(self, victim: Pod) -> PreemptionRisk | None:
        """Returns a risk that evicting this pod has whatever it is evicted for, and whichever others are.

        That is so if no other node has room for its replacement, and that could preempt on another node. Replicas share
        the answer, which spares a search of every set of victims on a full cluster.
        """
        pod, tally, here = self._state.replacements.pod_for(victim), self._state.tally, node_of(victim)
        if not (pod and self.can_preempt(victim)) or not self._nodes_with_room(pod) <= {here}:
            return None
        known = self._risks.setdefault(likeness(pod, self._state.cluster.snapshot), [])
        known[:] = (each for each in known if each.version is tally.versions.get(each.node))
        if not (found := next((each for each in known if each.node != here), None)):
            elsewhere = {node: each for node, each in tally.lowest_protected.items() if node != here}
            if risk := self._first_risk([victim], elsewhere):
                known.append(found := _KnownRisk(risk.node, tally.versions.get(risk.node), risk.preempted))
        return PreemptionRisk(victim, pod, found.preempted, found.node) if found else None

    def _nodes_with_room(self, pod: Pod) -> set[str]:
        """Returns two of the nodes that have the resources for the pod free, or all if there are fewer."""
        if self._room[0] is not self._state.tally:
            self._room = self._state.tally, {}
        resources, known = ResourceFilter(self._state.cluster.least_room_for(pod)), self._room[1]
        if (needs := tuple(resources.needs.items())) not in known:
            known[needs] = {info.name for info in islice(filter(resources.suffice, self._state.cluster.nodes), 2)}
        return known[needs]

    def risk(self, victims: Sequence[Pod], waiting: Pod, info: NodeInfo) -> PreemptionRisk | None:
        """Returns a risk that would arise if the waiting pod took the victims' place. It leaves the state as it is."""
        state, able = self._state, list(filter(self.can_preempt, victims))
        if not able and not state.tally.unplaced:
            return None
        checkpoint = state.checkpoint()
        state.serve(waiting, info, victims)
        here = {info.name: state.tally.lowest_protected[info.name]}
        held, lost = {info.name, *state.tally.held}, state.tally.lost_pods
        unplaced = (each for each in able if not state.replacements.place(each, held, state.losses.of(each, lost)).node)
        # The replacements of earlier steps were checked against every other node when those steps were planned.
        risk = self._first_risk(unplaced, {**here, **state.tally.lowest_protected})
        risk = risk or self._first_risk(state.tally.unplaced, here)
        state.roll_back(checkpoint)
        return risk

    def _first_risk(self, victims: Iterable[Pod], lowest_protected: Mapping[str, Pod]) -> PreemptionRisk | None:
        """The scheduler may pick any node on which the replacement fits once all pods of lower priority are gone."""
        cluster = self._state.cluster
        for victim in victims:
            pod = self._state.replacements.pod_for(victim)
            assert pod
            fit, priority = Fit(cluster, pod), pod_priority(pod)
            for node, lowest in lowest_protected.items():
                if pod_priority(lowest) < priority and not fit.lasting_reasons(info := cluster.infos.get(node)):
                    with fit.without([other for other in info.pods if pod_priority(other) < priority]):
                        if fit.fits(info) is not False:
                            return PreemptionRisk(victim, pod, lowest, node)
        return None
