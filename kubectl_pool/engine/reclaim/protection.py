"""Guests that are never victims, or only with the user's leave."""

from collections.abc import Collection

from kubectl_pool.core.metadata import annotations_of, controller_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import pod_priority
from kubectl_pool.model.reclaim_plan import Allowance

_SYSTEM_CRITICAL = 2_000_000_000
_KARPENTER = ("karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict")
_AUTOSCALER = "cluster-autoscaler.kubernetes.io/safe-to-evict"


def protection(pod: Pod, allowed: Collection[Allowance]) -> str | None:
    if pod_priority(pod) >= _SYSTEM_CRITICAL:
        return "it is system-critical"
    annotations, volumes = annotations_of(pod), pod["spec"].get("volumes", ())
    is_marked = annotations.get(_AUTOSCALER) == "false" or any(
        annotations.get(k, "false") != "false" for k in _KARPENTER
    )
    for allowance, applies, why in (
        (Allowance.BARE, controller_of(pod) is None, "no controller would replace it"),
        (Allowance.LOCAL_STORAGE, any("emptyDir" in v or "hostPath" in v for v in volumes), "it has local storage"),
        (Allowance.DO_NOT_DISRUPT, is_marked, "it is marked as not to be disrupted"),
    ):
        if applies and allowance not in allowed:
            return f"{why} (see --allow {allowance})"
    return None
