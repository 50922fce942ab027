"""Finds out whether the replacement of a victim could preempt one of the pool's own pods.

A pod that fits nowhere preempts pods of lower priority, and the scheduler knows nothing of pools.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, pod_priority
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.reclaim.state import ReclaimState
from kubectl_pool.model.refusal import Refusal, RefusalCode


class PreemptionRisk(NamedTuple):
    """A victim whose replacement could preempt a pod of the pool."""

    victim: Pod
    replacement: Pod
    preempted: Pod

    def refusal(self) -> Refusal:
        name = self.replacement["spec"].get("priorityClassName")
        change = f'lower PriorityClass "{name}"' if name else "lower its priority"
        return Refusal(
            RefusalCode.REPLACEMENT_WOULD_PREEMPT,
            f"the replacement of {display_name(self.victim)}, at priority {pod_priority(self.replacement)}, fits "
            f"nowhere else and would come back by preempting {display_name(self.preempted)} "
            f"({change} to {pod_priority(self.preempted)} or less, or give it preemptionPolicy: Never)",
        )


class PreemptionCheck:
    """Looks for preemption risks in the state of one plan."""

    def __init__(self, state: ReclaimState, own: Iterable[Pod]) -> None:
        """`own` are the pool's pods, whether they are on its nodes or wait."""
        self._state = state
        self._lowest_priority = min(map(pod_priority, own), default=0)

    def can_preempt(self, victim: Pod) -> bool:
        """Whether the victim's replacement has the priority, and the policy, to preempt any pod of the pool."""
        pod = self._state.replacements.pod_for(victim)
        if pod is None or pod["spec"].get("preemptionPolicy") == "Never":
            return False
        return pod_priority(pod) > self._lowest_priority

    def risk(self, victims: Sequence[Pod], waiting: Pod, info: NodeInfo) -> PreemptionRisk | None:
        """Returns a risk that would arise if the waiting pod took the victims' place. It leaves the state as it is."""
        state, able = self._state, list(filter(self.can_preempt, victims))
        if not able and not state.tally.unplaced:
            return None
        checkpoint = state.checkpoint()
        state.serve(waiting, info, victims)
        here = {info.name: state.tally.lowest_own[info.name]}
        unplaced = (victim for victim in able if not state.replacements.place(victim, info.name).node)
        # The replacements of earlier steps were checked against every other node when those steps were planned.
        risk = self._first_risk(unplaced, {**here, **state.tally.lowest_own})
        risk = risk or self._first_risk(state.tally.unplaced, here)
        state.roll_back(checkpoint)
        return risk

    def _first_risk(self, victims: Iterable[Pod], lowest_own: Mapping[str, Pod]) -> PreemptionRisk | None:
        """The scheduler may pick any node on which the replacement fits once all pods of lower priority are gone."""
        cluster = self._state.cluster
        for victim in victims:
            pod = self._state.replacements.pod_for(victim)
            assert pod
            fit, priority = Fit(cluster, pod), pod_priority(pod)
            for node, own in lowest_own.items():
                if pod_priority(own) < priority:
                    info = cluster.infos.get(node)
                    with fit.without([other for other in info.pods if pod_priority(other) < priority]):
                        if fit.fits(info) is not False:
                            return PreemptionRisk(victim, pod, own)
        return None
