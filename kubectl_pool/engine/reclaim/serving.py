"""Puts one waiting pod on its node in the state of a plan."""

from dataclasses import replace
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.reclaim.node_choice import NodeChooser
from kubectl_pool.engine.reclaim.search import VictimSearch


class Served(NamedTuple):
    """A waiting pod, the node that it gets, and the pods whose room it needs there."""

    pod: Pod
    info: NodeInfo
    victims: list[Pod]
    leaving: list[Pod]
    needs_scheduler: bool


def serve(chooser: NodeChooser, fit: Fit, info: NodeInfo, victims: list[Pod]) -> Served:
    """Evicts the victims and places the pod, which must fit once they and the node's terminating pods are gone."""
    state, leaving = chooser.state, chooser.state.leaving(info)
    if leaving:
        with fit.without(victims):
            leaving = VictimSearch(fit, info, leaving).minimal_set()
    state.serve(fit.pod, info, victims, leaving)
    # A replacement that could preempt is harmless only while it has a node, so no later step may take or hold that.
    for victim in filter(chooser.preemption.can_preempt, victims):
        if node := state.replacement_of(victim, info.name).node:
            state.tally = replace(state.tally, promised=state.tally.promised | {node})
    return Served(fit.pod, info, victims, leaving, fit.needs_scheduler(info))
