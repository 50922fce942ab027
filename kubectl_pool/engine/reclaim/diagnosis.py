"""Explains why no node was found for a waiting pod."""

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.pods import display_name
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import verdict
from kubectl_pool.engine.reclaim.node_choice import NodeChooser, terminating_pods
from kubectl_pool.engine.reclaim.search import VictimSearch
from kubectl_pool.model.messages import RaiseEvictionLimit
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.text.wording import counted


def why_not_placed(chooser: NodeChooser, fit: Fit) -> Refusal:
    """Returns the refusal for a pod that `NodeChooser.cheapest` found no node for. It leaves the state as it is."""
    state = chooser.state
    if not state.nodes:
        return Refusal(RefusalCode.POOL_EMPTY, f'pool "{chooser.candidates.pool.name}" has no nodes')
    most_guests = max(len(state.guests_on(node)) for node in state.nodes)
    if state.evictions_left < most_guests and (choice := chooser.cheapest(fit, most_guests)):
        text = f"it needs {counted(len(choice.victims), 'eviction')}"
        return Refusal(RefusalCode.EVICTION_LIMIT, text, RaiseEvictionLimit(state.evictions_left))
    found = {}
    for name, info in state.nodes.items():
        with fit.without([*state.guests_on(name), *terminating_pods(info)]):
            found[name] = reasons = fit.reasons(info)
        if verdict(reasons) is UNKNOWN:
            text = f"nothing is evicted for a pod whose fit is unknown: {reasons[0].text}"
            return Refusal(RefusalCode.UNKNOWN_FIT, text)
        if not reasons:
            return _why_guests_stay(chooser, fit, info).prefixed(f"on {name}, ")
    closest = min(found, key=lambda name: len(found[name]))
    text = f"it would fit no node even with no guests; on {closest}: {'; '.join(map(str, found[closest]))}"
    return Refusal(RefusalCode.NO_ROOM, text)


def _why_guests_stay(chooser: NodeChooser, fit: Fit, info: NodeInfo) -> Refusal:
    """Explains a node on which the pod would fit if every guest could be evicted."""
    state, protection = chooser.state, chooser.protection
    with fit.without(terminating_pods(info)):
        evictable_first = sorted(state.guests_on(info.name), key=lambda guest: bool(protection.of(guest)))
        needed = VictimSearch(fit, info, evictable_first).minimal_set(evictable_first)
    for guest in needed:
        if refusal := protection.of(guest):
            return refusal.prefixed(f"{display_name(guest)} is in the way, but ")
    if objection := protection.objection(needed, fit.pod, info):
        return objection.refusal
    too_many = f"{counted(len(needed), 'pod')} must go, more than"
    if budgets := ", ".join(sorted(state.budgets.disruptions(needed))):
        return Refusal(RefusalCode.DISRUPTION_BUDGET, f"{too_many} the disruption budgets allow ({budgets})")
    return Refusal(RefusalCode.NO_VICTIMS_FOUND, f"{too_many} we found a way to evict")
