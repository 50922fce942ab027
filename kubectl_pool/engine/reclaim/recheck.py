"""Checks the steps of one pod or gang again, on a newer snapshot, just before they are carried out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, is_terminating, pod_id
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.likeness import likeness
from kubectl_pool.engine.fit.reasons import Cause
from kubectl_pool.engine.reclaim.guarantees import set_guarantee_of, shares_if_served
from kubectl_pool.engine.reclaim.node_choice import NodeChooser
from kubectl_pool.engine.reclaim.serving import serve
from kubectl_pool.model.reclaim_plan import ReclaimStep, Victim
from kubectl_pool.model.refusal import Refusal, RefusalCode


def recheck(
    chooser: NodeChooser, steps: Sequence[ReclaimStep], held: Collection[str], *, before_evicting: bool
) -> Refusal | None:
    """Returns why the steps should no longer be carried out. The state is left as it is.

    `held` are all the nodes that the run holds or is about to, to which no replacement can go.

    Before evicting, the room of the victims and of terminating pods counts as free. After that, every pod must fit its
    node as the node is.
    """
    state = chooser.state
    pods = [step.pod for step in steps]
    # Once the victims are gone, a share that has changed is no reason to leave their room empty.
    shares = shares_if_served(state, pods) if before_evicting else [step.share for step in steps]
    for step, share in zip(steps, shares, strict=True):
        refusal = chooser.candidates.refusal(step.pod, share)
        # To give way to another run when there is room already would only have that run evict for the pod again.
        if refusal and (before_evicting or refusal.code is not RefusalCode.HELD_BY_ANOTHER_RUN):
            return refusal
        if step.node not in state.nodes:
            return Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"{step.node} has left the pool")
    start = state.checkpoint()
    set_guarantee_of(state, pods, shares)
    state.tally = replace(state.tally, held=frozenset(held))
    refusal = next(filter(None, (_serve_again(chooser, step, before_evicting) for step in steps)), None)
    state.roll_back(start)
    return refusal


def nodes_open_to_replacements(chooser: NodeChooser, victims: Iterable[Pod], nodes: Iterable[str]) -> list[str]:
    """Returns those of the nodes whose free room the replacement of one of the victims could take now."""
    state = chooser.state
    replacements = {
        likeness(pod, state.cluster.snapshot): pod for pod in map(state.replacements.pod_for, victims) if pod
    }
    fits = [Fit(state.cluster, pod) for pod in replacements.values()]
    infos = (state.nodes[name] for name in nodes if name in state.nodes)
    return [i.name for i in infos if any(fit.resources.suffice(i) and not fit.lasting_reasons(i) for fit in fits)]


def _serve_again(chooser: NodeChooser, step: ReclaimStep, before_evicting: bool) -> Refusal | None:
    state, info = chooser.state, chooser.state.nodes[step.node or ""]
    planned = {pod_id(victim.pod): victim for victim in step.victims} if before_evicting else {}
    present = [each for each in info.pods if pod_id(each) in planned and not is_terminating(each)]
    for victim in present:
        if refusal := _why_spared_now(chooser, victim, planned[pod_id(victim)]):
            return refusal.prefixed(f"{display_name(victim)} has changed: ")
    if not state.budgets_allow(present):
        return Refusal(RefusalCode.DISRUPTION_BUDGET, "a disruption budget no longer allows all its evictions")
    if objection := chooser.protection.objection(present, step.pod, info):
        return objection.refusal
    fit, leaving = Fit(state.cluster, step.pod), state.leaving(info) if before_evicting else []
    with fit.without([*present, *leaving]):
        if reasons := fit.reasons(info):
            text = f"{display_name(step.pod)} would no longer fit {info.name}: {reasons[0]}"
            # Controllers release devices and detach volumes some time after their pod has gone.
            may_pass = all(fit.is_about_devices(each) or each.cause is Cause.ATTACH_LIMIT for each in reasons)
            if may_pass and not before_evicting and (step.victims or step.leaving):
                return Refusal(
                    RefusalCode.NOT_RELEASED, f"what the pods that left {info.name} had is not free yet: {reasons[0]}"
                )
            return Refusal(RefusalCode.CHANGED_SINCE_PLAN, text)
    if before_evicting:
        serve(chooser, fit, info, present)
    else:
        state.serve(step.pod, info, [])
    return None


def _why_spared_now(chooser: NodeChooser, pod: Pod, planned: Victim) -> Refusal | None:
    candidates = chooser.candidates
    if not (candidates.is_candidate(pod) and candidates.gives_way_to(pod, chooser.state.tally.guarantee_of)):
        return Refusal(RefusalCode.CHANGED_SINCE_PLAN, "it is no longer a pod that the pool may evict")
    if refusal := chooser.protection.of(pod):
        return refusal
    lost = chooser.state.tally.lost_pods + chooser.state.losses.counted([pod])
    if not (now := chooser.state.losses.as_victim(pod, lost, planned.replacement)).costs_no_more_than(planned):
        return Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"the plan did not foresee {' and '.join(now.harms)}")
    return None
