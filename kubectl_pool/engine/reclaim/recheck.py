"""Checks a step of a plan again, on a newer snapshot, just before it is carried out."""

from collections.abc import Sequence

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, is_terminating, pod_id
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.reclaim.node_choice import NodeChooser, terminating_pods
from kubectl_pool.model.refusal import Refusal, RefusalCode


def recheck_before_evicting(chooser: NodeChooser, pod: Pod, node: str, victims: Sequence[Pod]) -> Refusal | None:
    """Returns why the victims should no longer be evicted for the pod. The room of terminating pods counts as free."""
    if refusal := _why_not_served(chooser, pod, node):
        return refusal
    info, planned = chooser.state.nodes[node], set(map(pod_id, victims))
    present = [each for each in info.pods if pod_id(each) in planned and not is_terminating(each)]
    for victim in present:
        changed = f"{display_name(victim)} has changed: "
        if not chooser.candidates.is_guest(victim):
            return Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"{changed}it is no guest any more")
        if refusal := chooser.protection.of(victim):
            return refusal.prefixed(changed)
    if not chooser.state.budgets_allow(present):
        return Refusal(RefusalCode.DISRUPTION_BUDGET, "a disruption budget no longer allows all its evictions")
    if objection := chooser.protection.objection(present, pod, info):
        return objection.refusal
    return _why_no_fit(chooser, pod, info, [*present, *terminating_pods(info)])


def recheck_before_binding(chooser: NodeChooser, pod: Pod, node: str) -> Refusal | None:
    """Returns why the pod should no longer be bound to the node, on which it must fit as the node is now."""
    return _why_not_served(chooser, pod, node) or _why_no_fit(chooser, pod, chooser.state.nodes[node], [])


def _why_not_served(chooser: NodeChooser, pod: Pod, node: str) -> Refusal | None:
    if refusal := chooser.candidates.refusal(pod):
        return refusal
    return None if node in chooser.state.nodes else Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"{node} has left the pool")


def _why_no_fit(chooser: NodeChooser, pod: Pod, info: NodeInfo, going: Sequence[Pod]) -> Refusal | None:
    fit = Fit(chooser.state.cluster, pod)
    with fit.without(going):
        if reasons := fit.reasons(info):
            return Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"it would no longer fit {info.name}: {reasons[0]}")
    return None
