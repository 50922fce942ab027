"""What protects a pod's work from eviction, whatever the eviction is for."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.eviction_marks import forbidding_mark, is_marked_safe_to_evict, local_volumes
from kubectl_pool.core.kinds import typed_name
from kubectl_pool.core.metadata import annotations_of, controller_of, labels_of, name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pod_groups import forbids_preemption
from kubectl_pool.core.pod_loss import Effect
from kubectl_pool.core.pods import display_name, is_system_critical, node_of, pod_id
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reclaim.losses import Losses
from kubectl_pool.engine.reclaim.replacements import Replacements
from kubectl_pool.engine.resources.counts import may_be_device
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.engine.workloads.gangs import Gang, pod_group_object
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
        membership: Membership,
        cluster: SimulatedCluster,
        shares: Shares,
        replacements: Replacements,
        losses: Losses,
        installed: InstalledPolicies,
        allowed: Collection[Allowance],
    ) -> None:
        self._snapshot, self._ownership = membership.snapshot, membership.ownership
        self._cluster, self._shares, self._replacements, self._losses = cluster, shares, replacements, losses
        self._installed, self._allowed = installed, allowed
        self._may_fail_jobs = Allowance.FAIL_JOB in allowed or Allowance.BARE in allowed

    def of(self, pod: Pod) -> Refusal | None:
        return (
            self._by_its_share(pod)
            or self._by_its_place_in_the_cluster(pod)
            or self._by_what_it_would_lose(pod)
            or self._by_its_marks(pod)
            or self._replacements.why_unknown(pod)
        )

    def of_member(self, gang: Gang, member: Pod) -> Refusal | None:
        """Returns why the group may not be lost, if this running member gives a reason.

        A dependent is ended, and so has all of a victim's protections. Any other member only loses its work.
        """
        if is_system_critical(member):
            return Refusal(RefusalCode.GANG_PROTECTED, f"{lost_with(gang, member)}that is system-critical")
        refusal = self._by_its_share(member) or self._by_its_place_in_the_cluster(member) or self._by_its_marks(member)
        if not refusal and pod_id(member) in gang.dependents:
            refusal = self._by_what_it_would_lose(member)
        return refusal.prefixed(lost_with(gang, member)) if refusal else None

    def failed_workload(self, victims: Sequence[Pod], earlier: Counter[str]) -> Objection | None:
        """Returns why the victims may not be evicted if, after the `earlier` losses, that fails a workload or may."""
        for victim, loss in self._losses.failures(victims, earlier):
            assert loss.workload
            verb = "would" if loss.effect is Effect.FAILS else "may"
            text = f"evicting {display_name(victim)} {verb} fail {typed_name(loss.workload)}, since {loss.why}"
            if not self._may_fail_jobs:
                return Objection(victim, Refusal(RefusalCode.JOB_WOULD_FAIL, text, AllowVictims(Allowance.FAIL_JOB)))
            gang = self._losses.lost_with(victim, earlier + self._losses.counted(victims))
            for other in gang.running if gang else ():
                if gang and (refusal := self.of_member(gang, other)):
                    return Objection(victim, refusal.prefixed(f"{text}; "))
        return None

    def _by_its_share(self, pod: Pod) -> Refusal | None:
        if (share := self._shares.of(pod)) is UNKNOWN:
            return Refusal(RefusalCode.UNKNOWN_SHARE, "we can't tell whether it is within its team's guarantee")
        if share is Share.GUARANTEED:
            return Refusal(
                RefusalCode.GUARANTEED, f'it is within the guarantee of team "{self._shares.teams.of(pod).name}"'
            )
        return None

    def _by_its_place_in_the_cluster(self, pod: Pod) -> Refusal | None:
        """Returns why others depend on the pod. No allowance lifts these."""
        if is_system_critical(pod):
            return Refusal(RefusalCode.SYSTEM_CRITICAL, "it is system-critical")
        if self._installed.exempt(pod):
            return Refusal(RefusalCode.EXEMPT, f"its namespace, {namespace_of(pod)}, is exempt from the rules")
        if self._holds_device_for_others(pod):
            return Refusal(RefusalCode.HOLDS_DEVICE_FOR_OTHERS, "it holds a GPU for the pods that share that GPU")
        return None

    def _by_what_it_would_lose(self, pod: Pod) -> Refusal | None:
        if is_marked_safe_to_evict(pod):
            return None
        role, may_lose_work = self._replacements.role_of(pod), Allowance.BARE in self._allowed
        if role is None and not may_lose_work:
            return Refusal(RefusalCode.BARE_POD, "no controller would replace it", AllowVictims(Allowance.BARE))
        if role is PodRole.RUN_ONCE and not may_lose_work:
            text = "it runs only once, so its work would be lost"
            return Refusal(RefusalCode.RUN_ONCE, text, AllowVictims(Allowance.BARE))
        if Allowance.LOCAL_STORAGE not in self._allowed and (volumes := local_volumes(pod)):
            text = f"it has local storage, in its volume {volumes[0]}"
            return Refusal(RefusalCode.LOCAL_STORAGE, text, AllowVictims(Allowance.LOCAL_STORAGE))
        return None

    def _by_its_marks(self, pod: Pod) -> Refusal | None:
        if Allowance.DO_NOT_DISRUPT in self._allowed:
            return None
        group, classes = pod_group_object(pod, self._snapshot), self._snapshot.of(kinds.PRIORITY_CLASS)
        priority_class = classes.get(pod["spec"].get("priorityClassName", ""))
        others = filter(None, (group, *self._ownership.owner_chain(pod).owners, priority_class))
        if mark := forbidding_mark(pod, others, self._snapshot.now):
            text = f"it is marked as not to be disrupted, by {mark}"
        elif group and forbids_preemption(group, classes.items):
            text = f"its scheduler never preempts its PodGroup, {name_of(group)}"
        else:
            return None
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
    group = f"all of {gang.name}" if gang.dependents else f"its gang {gang.name}"
    return f"{group} would be lost with it, including {display_name(member)}, and "
