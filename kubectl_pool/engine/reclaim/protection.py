"""Which candidates may not be evicted, each on its own or as a set."""

from collections import Counter
from collections.abc import Sequence

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import PodId, node_of, pod_id
from kubectl_pool.engine.reclaim.lost_groups import LostGroup
from kubectl_pool.engine.reclaim.preemption import PreemptionCheck
from kubectl_pool.engine.reclaim.state import ReclaimState
from kubectl_pool.engine.reclaim.work_protection import Objection, WorkProtection, lost_with
from kubectl_pool.model.refusal import Refusal, RefusalCode


class Protection:
    """Applies every rule about who may be a victim to the state of one plan."""

    def __init__(self, state: ReclaimState, preemption: PreemptionCheck) -> None:
        self._state = state
        self._preemption = preemption
        self._work = WorkProtection(
            state.candidates.membership,
            state.cluster,
            state.candidates.shares,
            state.replacements,
            state.losses,
            state.installed,
            state.limits.allowed,
        )
        self._lasting: dict[PodId, Refusal | None] = {}
        self._by_group: dict[tuple[LostGroup, str | None], Refusal | None] = {}

    def lasting(self, candidate: Pod) -> Refusal | None:
        """Returns why this candidate may not be evicted, whatever else the plan does."""
        if (key := pod_id(candidate)) not in self._lasting:
            self._lasting[key] = (
                self._work.of(candidate)
                or self._state.replacements.why_it_ignores_holds(candidate)
                or self._state.budgets.protection(candidate, Counter())
                or self._work.of_others(candidate)
            )
        return self._lasting[key] or self._by_the_pool(candidate)

    def of(self, candidate: Pod) -> Refusal | None:
        """Returns why this candidate may not be evicted after the steps so far, whichever others go with it."""
        if refusal := self.lasting(candidate) or self._state.budgets.protection(
            candidate, self._state.tally.disruptions
        ):
            return refusal
        if objection := self._work.failed_workload([candidate], self._state.tally.lost_pods):
            return objection.refusal
        risk = self._preemption.certain_risk(candidate)
        return risk.refusal() if risk else None

    def objection(self, victims: Sequence[Pod], waiting: Pod, info: NodeInfo) -> Objection | None:
        """Returns why these candidates may not be evicted together for the waiting pod, though each alone may be."""
        if objection := self._work.failed_workload(victims, self._state.tally.lost_pods):
            return objection
        risk = self._preemption.risk(victims, waiting, info) if victims else None
        return Objection(risk.victim, risk.refusal()) if risk else None

    def _by_the_pool(self, candidate: Pod) -> Refusal | None:
        """Returns a refusal if one of the pods that the pool is served for would lose its work with the candidate."""
        if (group := self._state.losses.lost_with(candidate)) is None:
            return None
        if (key := (group, self._state.tally.guarantee_of)) not in self._by_group:
            self._by_group[key] = next(filter(None, (self._by_member(group, pod) for pod in group.members)), None)
        return self._by_group[key]

    def _by_member(self, group: LostGroup, member: Pod) -> Refusal | None:
        candidates, team = self._state.candidates, self._state.tally.guarantee_of
        if not node_of(member):
            # A gang of the pool's own that still lacks pods is as Surplus as those that it has.
            is_protected = candidates.is_waiting(member) and not any(map(candidates.is_own, group.running))
            why = "it waits for this pool"
        else:
            gives_way = candidates.is_candidate(member) and candidates.gives_way_to(member, team)
            is_protected, why = candidates.is_own(member) and not gives_way, "it is one of the pool's own pods"
        return Refusal(RefusalCode.GANG_PROTECTED, lost_with(group, member) + why) if is_protected else None
