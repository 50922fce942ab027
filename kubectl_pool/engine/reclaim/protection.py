"""Which candidates may not be evicted, each on its own or as a set."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kubectl_pool.core.eviction_marks import is_marked_do_not_disrupt, is_marked_safe_to_evict, local_volumes
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import annotations_of, controller_of, labels_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import PodId, display_name, node_of, pod_id, pod_priority
from kubectl_pool.core.requests import pod_requests
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.engine.reclaim.preemption import PreemptionCheck
from kubectl_pool.engine.reclaim.state import ReclaimState
from kubectl_pool.engine.workloads.gangs import Gang
from kubectl_pool.model.messages import AllowVictims
from kubectl_pool.model.reclaim_plan import Allowance
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.reports import Share

_SYSTEM_CRITICAL = 2_000_000_000
_RESERVATION_NAMESPACES = ("kai-resource-reservation", "runai-reservation")
_RESERVED_DEVICE = "run.ai/reserve_for_gpu_index"
_DEVICE_GROUP = "runai-gpu-group"
_SHARES_A_DEVICE = ("gpu-fraction", "gpu-memory")


class Objection(NamedTuple):
    """Why a set of victims may not be evicted, and the victim that is the cause."""

    pod: Pod
    refusal: Refusal


class Protection:
    """Applies every rule about who may be a victim to the state of one plan."""

    def __init__(self, state: ReclaimState, preemption: PreemptionCheck) -> None:
        self._state = state
        self._preemption = preemption
        self._allowed = state.limits.allowed
        self._may_fail_jobs = Allowance.FAIL_JOB in self._allowed or Allowance.BARE in self._allowed
        self._lasting: dict[PodId, Refusal | None] = {}
        self._by_gang: dict[tuple[Gang, str | None], Refusal | None] = {}

    def lasting(self, candidate: Pod) -> Refusal | None:
        """Returns why this candidate may not be evicted, whatever else the plan does."""
        if (key := pod_id(candidate)) not in self._lasting:
            self._lasting[key] = (
                self._by_its_share(candidate)
                or self._by_its_own_fields(candidate)
                or self._state.replacements.protection(candidate)
                or self._state.budgets.protection(candidate, Counter())
            )
        return self._lasting[key] or self._by_its_gang(candidate)

    def of(self, candidate: Pod) -> Refusal | None:
        """Returns why this candidate may not be evicted after the steps so far, whichever others go with it."""
        if refusal := self.lasting(candidate) or self._state.budgets.protection(
            candidate, self._state.tally.disruptions
        ):
            return refusal
        if objection := self._failed_job([candidate]):
            return objection.refusal
        risk = self._preemption.certain_risk(candidate)
        return risk.refusal() if risk else None

    def objection(self, victims: Sequence[Pod], waiting: Pod, info: NodeInfo) -> Objection | None:
        """Returns why these candidates may not be evicted together for the waiting pod, though each alone may be."""
        if objection := self._failed_job(victims):
            return objection
        risk = self._preemption.risk(victims, waiting, info) if victims else None
        return Objection(risk.victim, risk.refusal()) if risk else None

    def _failed_job(self, victims: Sequence[Pod]) -> Objection | None:
        state = self._state
        for victim, why in state.jobs.those_that_fail(victims, state.tally.job_failures):
            text = f"evicting {display_name(victim)} would {why}"
            if not self._may_fail_jobs:
                return Objection(victim, Refusal(RefusalCode.JOB_WOULD_FAIL, text, AllowVictims(Allowance.FAIL_JOB)))
            for other in state.jobs.running_pods_of_job(victim):
                if refusal := self._by_its_share(other) or self._by_its_mark(other):
                    return Objection(victim, refusal.prefixed(f"{text}, which ends {display_name(other)}, and "))
        return None

    def _by_its_share(self, pod: Pod) -> Refusal | None:
        shares = self._state.candidates.shares
        if (share := shares.of(pod)) is UNKNOWN:
            return Refusal(RefusalCode.UNKNOWN_SHARE, "we can't tell whether it is within its team's guarantee")
        if share is Share.GUARANTEED:
            return Refusal(RefusalCode.GUARANTEED, f'it is within the guarantee of team "{shares.teams.of(pod).name}"')
        return None

    def _by_its_own_fields(self, pod: Pod) -> Refusal | None:
        if pod_priority(pod) >= _SYSTEM_CRITICAL:
            return Refusal(RefusalCode.SYSTEM_CRITICAL, "it is system-critical")
        if self._holds_device_for_others(pod):
            return Refusal(RefusalCode.HOLDS_DEVICE_FOR_OTHERS, "it holds a GPU for the pods that share that GPU")
        if not is_marked_safe_to_evict(pod):
            role, may_lose_work = self._state.replacements.role_of(pod), Allowance.BARE in self._allowed
            if role is None and not may_lose_work:
                return Refusal(RefusalCode.BARE_POD, "no controller would replace it", AllowVictims(Allowance.BARE))
            if role is PodRole.RUN_ONCE and not may_lose_work:
                text = "it runs only once, so its work would be lost"
                return Refusal(RefusalCode.RUN_ONCE, text, AllowVictims(Allowance.BARE))
            if Allowance.LOCAL_STORAGE not in self._allowed and (volumes := local_volumes(pod)):
                text = f"it has local storage, in its volume {volumes[0]}"
                return Refusal(RefusalCode.LOCAL_STORAGE, text, AllowVictims(Allowance.LOCAL_STORAGE))
        return self._by_its_mark(pod)

    def _by_its_mark(self, pod: Pod) -> Refusal | None:
        if Allowance.DO_NOT_DISRUPT in self._allowed or not is_marked_do_not_disrupt(
            pod, self._state.cluster.snapshot.now
        ):
            return None
        text = "it is marked as not to be disrupted"
        return Refusal(RefusalCode.DO_NOT_DISRUPT, text, AllowVictims(Allowance.DO_NOT_DISRUPT))

    def _by_its_gang(self, candidate: Pod) -> Refusal | None:
        """Evicting one member costs them all, so what protects the work of any member protects each."""
        if (gang := self._state.candidates.gangs.of(candidate)) is None:
            return None
        if (key := (gang, self._state.tally.guarantee_of)) not in self._by_gang:
            self._by_gang[key] = next(filter(None, (self._by_member(gang, pod) for pod in gang.members)), None)
        return self._by_gang[key]

    def _by_member(self, gang: Gang, member: Pod) -> Refusal | None:
        lead = f"its gang {gang.name} would be lost with it, including {display_name(member)}, and "
        candidates, team = self._state.candidates, self._state.tally.guarantee_of
        if not node_of(member):
            # A gang of the pool's own that still lacks pods is as Surplus as those that it has.
            is_protected = candidates.is_waiting(member) and not any(map(candidates.is_own, gang.running))
            return Refusal(RefusalCode.GANG_PROTECTED, f"{lead}that waits for this pool") if is_protected else None
        if candidates.is_own(member) and not (
            candidates.is_candidate(member) and candidates.gives_way_to(member, team)
        ):
            return Refusal(RefusalCode.GANG_PROTECTED, f"{lead}that is one of the pool's own pods")
        if pod_priority(member) >= _SYSTEM_CRITICAL:
            return Refusal(RefusalCode.GANG_PROTECTED, f"{lead}that is system-critical")
        refusal = self._by_its_share(member) or self._by_its_mark(member)
        return refusal.prefixed(lead) if refusal else None

    def _holds_device_for_others(self, pod: Pod) -> bool:
        """Whether it is, or may be, one of KAI's reservation pods. The pods that share its GPU request none."""
        if namespace_of(pod) in _RESERVATION_NAMESPACES or _RESERVED_DEVICE in annotations_of(pod):
            return True
        if controller_of(pod) or not any("/" in name for name in pod_requests(pod)):
            return False
        neighbours = self._state.cluster.infos.get(node_of(pod) or "").pods
        sharing = (each for each in neighbours if any(key in annotations_of(each) for key in _SHARES_A_DEVICE))
        # A pod that names no group might use the GPU of any pod without a controller.
        return any(labels_of(each).get(_DEVICE_GROUP) in (None, labels_of(pod).get(_DEVICE_GROUP)) for each in sharing)
