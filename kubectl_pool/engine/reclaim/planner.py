"""Plans `reclaim`: for each waiting pod in turn, a node and the guests to evict from it."""

from collections.abc import Iterable
from dataclasses import replace

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.objects import Pod
from kubectl_pool.engine.fit.fit import Fit, want_for_fit
from kubectl_pool.engine.pools.membership import want_for_membership
from kubectl_pool.engine.pools.ranking import want_for_order
from kubectl_pool.engine.reclaim.diagnosis import why_not_placed
from kubectl_pool.engine.reclaim.node_choice import NodeChooser, terminating_pods
from kubectl_pool.engine.reclaim.search import VictimSearch
from kubectl_pool.model.messages import Message
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.policy import Policy, Pool
from kubectl_pool.model.reclaim_plan import ReclaimStep, StepOutcome, Victim
from kubectl_pool.text.wording import counted


def want_for_reclaim(needs: Needs, policy: Policy, pool: Pool) -> None:
    """Asks for what planning reads. Pods with volumes, and some others, need more, which shows once they are read."""
    want_for_membership(needs, policy)
    want_for_order(needs, policy.order_of(pool.name))
    want_for_fit(needs)
    needs.want(kinds.DISRUPTION_BUDGET, DECLARED)
    needs.want(kinds.PRIORITY_CLASS, DECLARED)
    needs.want_owners(None, DECLARED)


def plan_steps(chooser: NodeChooser, pods: Iterable[Pod]) -> list[ReclaimStep]:
    """Returns a step for each waiting pod, and leaves the chooser's state as it will be after them all."""
    planned = [_plan_step(chooser, pod) for pod in pods]
    # Only now are the replacements that can't preempt given nodes, from the room that the waiting pods have left.
    return [
        replace(step, victims=tuple(Victim(pod, chooser.state.replacement_of(pod, step.node or "")) for pod in victims))
        for step, victims in planned
    ]


def _plan_step(chooser: NodeChooser, pod: Pod) -> tuple[ReclaimStep, list[Pod]]:
    """Returns the step, and apart from it the victims, whose replacements are not all known yet."""
    state = chooser.state
    if refusal := chooser.candidates.refusal(pod):
        return ReclaimStep(pod, StepOutcome.REFUSED, refusal), []
    fit = Fit(state.cluster, pod)
    if not (choice := chooser.cheapest(fit, state.evictions_left)):
        return ReclaimStep(pod, StepOutcome.REFUSED, why_not_placed(chooser, fit)), []

    _, info, victims = choice
    with fit.without(victims):
        terminating = terminating_pods(info)
        leaving = VictimSearch(fit, info, terminating).minimal_set(terminating)
    state.serve(pod, info, victims, leaving)
    # A replacement that could preempt is harmless only while it has a node, so no later step may take its room.
    for victim in filter(chooser.preemption.can_preempt, victims):
        state.replacement_of(victim, info.name)

    needs = [counted(len(victims), "eviction")] if victims else []
    needs += [f"{counted(len(leaving), 'terminating pod')} to go"] if leaving else []
    reason = Message(f"needs {' and '.join(needs)}" if needs else "it fits already")
    return ReclaimStep(pod, StepOutcome.PLACED, reason, info.name, leaving=tuple(leaving)), victims
