"""Explains why no node was found for a waiting pod."""

import sys

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.pods import display_name, is_terminating
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause, Reason, verdict
from kubectl_pool.engine.reclaim.node_choice import NodeChooser
from kubectl_pool.engine.reclaim.search import VictimSearch
from kubectl_pool.engine.reclaim.shortfall import Shortfall
from kubectl_pool.model.messages import RaiseEvictionLimit
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.text.wording import counted


def why_not_placed(chooser: NodeChooser, fit: Fit) -> Refusal:
    """Returns the refusal for a pod that `NodeChooser.cheapest` found no node for. It leaves the state as it is."""
    left = chooser.state.evictions_left
    if choice := chooser.cheapest(fit, sys.maxsize):
        text = f"it needs {counted(len(choice.victims), 'eviction')}"
        return Refusal(RefusalCode.EVICTION_LIMIT, text, RaiseEvictionLimit(left, len(choice.victims)))
    return why_no_victims_do(chooser, fit)


def why_no_victims_do(chooser: NodeChooser, fit: Fit) -> Refusal:
    """Returns the refusal for a pod that can't be placed with any number of evictions."""
    state = chooser.state
    if not state.nodes:
        return Refusal(RefusalCode.POOL_EMPTY, f'pool "{chooser.candidates.pool.name}" has no nodes')

    def reasons_without_candidates(info: NodeInfo) -> list[Reason]:
        with fit.without([*state.candidates_on(info.name), *state.leaving(info)]):
            return fit.reasons(info)

    obstacles = {}
    for name, info in state.nodes.items():
        # Moving every candidate takes long, so it is done only where neither plain sums nor the node itself say no.
        short = Shortfall(fit.resources.needs, info, (), [*state.candidates_on(name), *state.leaving(info)]).resources
        obstacles[name] = short + sum(reason.cause is not Cause.RESOURCES for reason in fit.lasting_reasons(info))
        if obstacles[name]:
            continue
        if not (reasons := reasons_without_candidates(info)):
            if name in state.tally.closed:
                text = f"{name} is kept free for the replacement of an earlier victim, which could preempt; run again"
                return Refusal(RefusalCode.REPLACEMENT_WOULD_PREEMPT, text)
            return _why_candidates_stay(chooser, fit, info).prefixed(f"on {name}, ")
        if verdict(reasons) is UNKNOWN:
            text = f"nothing is evicted for a pod whose fit is unknown: {reasons[0].text}"
            return Refusal(RefusalCode.UNKNOWN_FIT, text)
        obstacles[name] = len(reasons)
    closest = state.nodes[min(obstacles, key=obstacles.__getitem__)]
    details = [str(reason) for reason in reasons_without_candidates(closest)]
    stuck = (pod for pod in closest.pods if is_terminating(pod) and not state.candidates.is_leaving(pod))
    details += (f"{display_name(pod)} is long past its deletion deadline" for pod in stuck)
    gone = "no guests and no other team's surplus" if state.tally.guarantee_of else "no guests"
    if state.candidates.has_own_candidates and not state.tally.guarantee_of:
        details.append("the pool's own pods give way only to a pod within its team's guarantee")
    text = f"it would fit no node even with {gone}; on {closest.name}: {'; '.join(details)}"
    return Refusal(RefusalCode.NO_ROOM, text)


def _why_candidates_stay(chooser: NodeChooser, fit: Fit, info: NodeInfo) -> Refusal:
    """Explains a node on which the pod would fit if every candidate could be evicted."""
    state, protection = chooser.state, chooser.protection
    with fit.without(state.leaving(info)):
        evictable_first = sorted(state.candidates_on(info.name), key=lambda candidate: bool(protection.of(candidate)))
        needed = VictimSearch(fit, info, evictable_first).minimal_set()
    for candidate in needed:
        if refusal := protection.of(candidate):
            return refusal.prefixed(f"{display_name(candidate)} is in the way, but ")
    if objection := protection.objection(needed, fit.pod, info):
        return objection.refusal
    too_many = f"{counted(len(state.losses.with_dependents(needed)), 'pod')} must go, more than"
    if budgets := ", ".join(sorted(state.budgets.disruptions(state.losses.with_dependents(needed)))):
        return Refusal(RefusalCode.DISRUPTION_BUDGET, f"{too_many} the disruption budgets allow ({budgets})")
    return Refusal(RefusalCode.NO_VICTIMS_FOUND, f"{too_many} we found a way to evict")
