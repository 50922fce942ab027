"""What protects a pod's work from eviction, whatever the eviction is for."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from kubectl_pool.core.eviction_marks import is_marked_do_not_disrupt, is_marked_safe_to_evict, local_volumes
from kubectl_pool.core.metadata import annotations_of, controller_of, labels_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, is_system_critical, node_of
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.reclaim.job_failures import JobFailures
from kubectl_pool.engine.reclaim.replacements import Replacements
from kubectl_pool.engine.resources.counts import may_be_device
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.engine.workloads.gangs import Gang
from kubectl_pool.model.messages import AllowVictims
from kubectl_pool.model.reclaim_plan import Allowance
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.reports import Share

_RESERVATION_NAMESPACES = ("kai-resource-reservation", "runai-reservation")
_RESERVED_DEVICE = "run.ai/reserve_for_gpu_index"
_DEVICE_GROUP = "runai-gpu-group"
_SHARES_A_DEVICE = ("gpu-fraction", "gpu-memory")


class Objection(NamedTuple):
    """Why a set of victims may not be evicted, and the victim that is the cause."""

    pod: Pod
    refusal: Refusal


class WorkProtection:
    """The rules about victims that need to know of no pool and no waiting pod."""

    def __init__(
        self,
        cluster: SimulatedCluster,
        shares: Shares,
        replacements: Replacements,
        jobs: JobFailures,
        allowed: Collection[Allowance],
    ) -> None:
        self._cluster, self._shares, self._replacements, self._jobs = cluster, shares, replacements, jobs
        self._allowed = allowed
        self._may_fail_jobs = Allowance.FAIL_JOB in allowed or Allowance.BARE in allowed

    def of(self, pod: Pod) -> Refusal | None:
        return self._by_its_share(pod) or self._by_its_own_fields(pod) or self._replacements.why_unknown(pod)

    def of_member(self, gang: Gang, member: Pod) -> Refusal | None:
        """Returns why no pod of the gang may be evicted, if this running member gives a reason."""
        if is_system_critical(member):
            return Refusal(RefusalCode.GANG_PROTECTED, f"{lost_with(gang, member)}that is system-critical")
        refusal = self._by_its_share(member) or self._by_its_mark(member)
        return refusal.prefixed(lost_with(gang, member)) if refusal else None

    def failed_job(self, victims: Sequence[Pod], earlier_failures: Counter[str]) -> Objection | None:
        for victim, why in self._jobs.those_that_fail(victims, earlier_failures):
            text = f"evicting {display_name(victim)} would {why}"
            if not self._may_fail_jobs:
                return Objection(victim, Refusal(RefusalCode.JOB_WOULD_FAIL, text, AllowVictims(Allowance.FAIL_JOB)))
            for other in self._jobs.running_pods_of_job(victim):
                if refusal := self._by_its_share(other) or self._by_its_mark(other):
                    return Objection(victim, refusal.prefixed(f"{text}, which ends {display_name(other)}, and "))
        return None

    def _by_its_share(self, pod: Pod) -> Refusal | None:
        if (share := self._shares.of(pod)) is UNKNOWN:
            return Refusal(RefusalCode.UNKNOWN_SHARE, "we can't tell whether it is within its team's guarantee")
        if share is Share.GUARANTEED:
            return Refusal(
                RefusalCode.GUARANTEED, f'it is within the guarantee of team "{self._shares.teams.of(pod).name}"'
            )
        return None

    def _by_its_own_fields(self, pod: Pod) -> Refusal | None:
        if is_system_critical(pod):
            return Refusal(RefusalCode.SYSTEM_CRITICAL, "it is system-critical")
        if self._holds_device_for_others(pod):
            return Refusal(RefusalCode.HOLDS_DEVICE_FOR_OTHERS, "it holds a GPU for the pods that share that GPU")
        if not is_marked_safe_to_evict(pod):
            role, may_lose_work = self._replacements.role_of(pod), Allowance.BARE in self._allowed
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
        if Allowance.DO_NOT_DISRUPT in self._allowed or not is_marked_do_not_disrupt(pod, self._cluster.snapshot.now):
            return None
        text = "it is marked as not to be disrupted"
        return Refusal(RefusalCode.DO_NOT_DISRUPT, text, AllowVictims(Allowance.DO_NOT_DISRUPT))

    def _holds_device_for_others(self, pod: Pod) -> bool:
        """Whether it is, or may be, one of KAI's reservation pods. The pods that share its GPU request none."""
        if namespace_of(pod) in _RESERVATION_NAMESPACES or _RESERVED_DEVICE in annotations_of(pod):
            return True
        if controller_of(pod) or not any(map(may_be_device, self._cluster.counts.requests(pod))):
            return False
        neighbours = self._cluster.infos.get(node_of(pod) or "").pods
        sharing = (each for each in neighbours if any(key in annotations_of(each) for key in _SHARES_A_DEVICE))
        # A pod that names no group might use the GPU of any pod without a controller.
        return any(labels_of(each).get(_DEVICE_GROUP) in (None, labels_of(pod).get(_DEVICE_GROUP)) for each in sharing)


def lost_with(gang: Gang, member: Pod) -> str:
    """Returns the start of a sentence that says why a member protects its whole gang."""
    return f"its gang {gang.name} would be lost with it, including {display_name(member)}, and "
