"""Checks that the namespace's ResourceQuotas would admit the new pods of a rollout."""

from functools import partial

from kubectl_pool.core import kinds
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import ResourceQuota
from kubectl_pool.core.quota import base_resource, is_in_scope, quota_left, quota_usage, unset_value
from kubectl_pool.core.requests import add_to, quantity_text
from kubectl_pool.engine.pin.rollout_simulation import RolloutSimulation
from kubectl_pool.engine.workloads.update_strategy import why_pods_stay
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.snapshot import Snapshot


def quota_refusal(rollout: RolloutSimulation, snapshot: Snapshot) -> Refusal | None:
    """Returns why a quota would stall the rollout, or would leave the workload with fewer pods than it wants."""
    if why_pods_stay(rollout.workload) or not rollout.old:  # the pin then makes the controller create no pod
        return None
    pod = rollout.expected.pod
    for quota in snapshot.of(kinds.RESOURCE_QUOTA).within(namespace_of(pod)):
        if is_in_scope(quota, pod) and (why := _why_not_admitted(quota, rollout)):
            return Refusal(RefusalCode.QUOTA_EXCEEDED, f'its ResourceQuota "{name_of(quota)}" {why}')
    return None


def _why_not_admitted(quota: ResourceQuota, rollout: RolloutSimulation) -> str | None:
    if unset := unset_value(quota, rollout.expected.pod):
        return f"admits only pods whose every container sets {unset}; set that in its template first"
    each, freed = quota_usage(rollout.expected.pod), dict[str, int]()
    for old in filter(partial(is_in_scope, quota), rollout.old):
        add_to(freed, quota_usage(old))
    for name, left in quota_left(quota).items():
        if not each.get(name):
            continue
        text = partial(quantity_text, base_resource(name))
        if (needed := each[name] * rollout.replicas) > (at_the_end := left + freed.get(name, 0)):
            shortage = f"leaves {text(max(at_the_end, 0))} of {name} for its new pods, which need {text(needed)}"
            return f"{shortage}; raise the quota first"
        if rollout.overlap and (needed := each[name] * rollout.overlap) > left:
            shortage = f"has {text(max(left, 0))} of {name} left, and {text(needed)} is needed before an old pod goes"
            return f"{shortage}; raise the quota, or {rollout.way_out_of_overlap('free some of it first')}"
    return None
