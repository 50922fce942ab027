"""Which guests may not be evicted, each on its own or as a set."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import annotations_of, controller_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, pod_priority
from kubectl_pool.engine.reclaim.preemption import PreemptionCheck
from kubectl_pool.engine.reclaim.state import ReclaimState
from kubectl_pool.model.messages import AllowVictims
from kubectl_pool.model.reclaim_plan import Allowance
from kubectl_pool.model.refusal import Refusal, RefusalCode

_SYSTEM_CRITICAL = 2_000_000_000
_KARPENTER = ("karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict")
_AUTOSCALER = "cluster-autoscaler.kubernetes.io/safe-to-evict"


class Objection(NamedTuple):
    """Why a set of victims may not be evicted, and the victim that is the cause."""

    pod: Pod
    refusal: Refusal


class Protection:
    """Applies every rule about who may be a victim to the state of one plan."""

    def __init__(self, state: ReclaimState, preemption: PreemptionCheck) -> None:
        self._state = state
        self._preemption = preemption

    def of(self, guest: Pod) -> Refusal | None:
        """Returns why this guest may not be evicted, whichever others are."""
        state = self._state
        return (
            _protection_by_its_own_fields(guest, state.limits.allowed)
            or state.replacements.protection(guest)
            or state.budgets.protection(guest, state.tally.disruptions)
        )

    def objection(self, victims: Sequence[Pod], waiting: Pod, info: NodeInfo) -> Objection | None:
        """Returns why these guests may not be evicted together for the waiting pod, though each alone may be."""
        state = self._state
        if Allowance.BARE not in state.limits.allowed and (
            pod := state.jobs.first_over_backoff_limit(victims, state.tally.job_failures)
        ):
            text = f"evicting {display_name(pod)} would take its Job past its backoffLimit"
            return Objection(pod, Refusal(RefusalCode.JOB_WOULD_FAIL, text, AllowVictims(Allowance.BARE)))
        risk = self._preemption.risk(victims, waiting, info) if victims else None
        return Objection(risk.victim, risk.refusal()) if risk else None


def _protection_by_its_own_fields(pod: Pod, allowed: Collection[Allowance]) -> Refusal | None:
    if pod_priority(pod) >= _SYSTEM_CRITICAL:
        return Refusal(RefusalCode.SYSTEM_CRITICAL, "it is system-critical")
    if controller_of(pod) is None and Allowance.BARE not in allowed:
        return Refusal(RefusalCode.BARE_POD, "no controller would replace it", AllowVictims(Allowance.BARE))
    if _has_local_storage(pod) and Allowance.LOCAL_STORAGE not in allowed:
        return Refusal(RefusalCode.LOCAL_STORAGE, "it has local storage", AllowVictims(Allowance.LOCAL_STORAGE))
    if _is_marked_do_not_disrupt(pod) and Allowance.DO_NOT_DISRUPT not in allowed:
        text = "it is marked as not to be disrupted"
        return Refusal(RefusalCode.DO_NOT_DISRUPT, text, AllowVictims(Allowance.DO_NOT_DISRUPT))
    return None


def _has_local_storage(pod: Pod) -> bool:
    return any("emptyDir" in volume or "hostPath" in volume for volume in pod["spec"].get("volumes", ()))


def _is_marked_do_not_disrupt(pod: Pod) -> bool:
    annotations = annotations_of(pod)
    return annotations.get(_AUTOSCALER) == "false" or any(annotations.get(k, "false") != "false" for k in _KARPENTER)
