"""Plans `reclaim`: for each waiting pod or gang in turn, the nodes and the pods to evict from them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.eviction_marks import prefers_no_eviction
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.ordering import natural_key
from kubectl_pool.core.pods import PodId, display_name, node_of, pod_id
from kubectl_pool.engine.fit.fit import Fit, want_for_fit
from kubectl_pool.engine.fit.likeness import likeness
from kubectl_pool.engine.pools.membership import want_for_membership
from kubectl_pool.engine.pools.ranking import want_for_order
from kubectl_pool.engine.reclaim.diagnosis import why_not_placed
from kubectl_pool.engine.reclaim.gang_search import GangSearch
from kubectl_pool.engine.reclaim.guarantees import (
    count_as_served,
    displacement,
    is_worse,
    set_guarantee_of,
    shares_if_served,
)
from kubectl_pool.engine.reclaim.node_choice import NodeChooser
from kubectl_pool.engine.reclaim.serving import Served, serve
from kubectl_pool.engine.teams.shares import ShareAnswer, want_for_shares
from kubectl_pool.engine.workloads.gangs import Gang
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.messages import AllowVictims, Message
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.policy import Policy, Pool
from kubectl_pool.model.reclaim_plan import Allowance, ReclaimStep, StepOutcome, Victim
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.reports import Share
from kubectl_pool.text.wording import counted


def want_for_reclaim(needs: Needs, policy: Policy, pools: Iterable[Pool]) -> None:
    """Asks for what planning reads. Pods with volumes, and some others, need more, which shows once they are read."""
    want_for_membership(needs, policy)
    want_for_order(needs, (key for pool in pools for key in policy.order_of(pool.name)))
    want_for_fit(needs)
    want_for_shares(needs, policy)
    needs.want(kinds.DISRUPTION_BUDGET, DECLARED)
    needs.want(kinds.PRIORITY_CLASS, DECLARED)
    needs.want_owners(None, DECLARED)


def plan_steps(chooser: NodeChooser, pods: Iterable[Pod], *, are_named: bool = False) -> list[ReclaimStep]:
    """Returns a step for each of the pods and each waiting pod of their gangs. The state is then that after them.

    Those that would be Guaranteed come first. A pod of another home that would not be has no step, unless it is named.
    """
    planner, results, others = _Planner(chooser), list[_Result](), list[list[Pod]]()
    for group in waiting_groups(chooser, pods):
        if Share.GUARANTEED in shares_if_served(chooser.state, group):
            results += planner.results(group)
        elif are_named or any(chooser.candidates.membership.home(pod) == chooser.candidates.pool.name for pod in group):
            others.append(group)
    results += (result for group in others for result in planner.results(group))
    # Only now are the replacements that can't preempt given nodes, from the room that the waiting pods have left.
    return [_step(chooser, result, are_named) for result in results]


def waiting_groups(chooser: NodeChooser, pods: Iterable[Pod]) -> list[list[Pod]]:
    """Returns the pods in the groups that are served all or none. A gang takes the place of its first member."""
    groups: dict[Gang | PodId, list[Pod]] = {}
    for pod in pods:
        if (gang := _gang_to_serve(chooser, pod)) is None:
            groups[pod_id(pod)] = [pod]
        elif gang not in groups:
            groups[gang] = sorted((each for each in gang.members if not node_of(each)), key=_natural_name)
    return list(groups.values())


class _Result(NamedTuple):
    """What the plan does for one waiting pod."""

    pod: Pod
    share: ShareAnswer
    outcome: Served | Refusal


class _Planner:
    """Plans one group after another, and remembers refusals for as long as nothing changes."""

    def __init__(self, chooser: NodeChooser) -> None:
        self._chooser = chooser
        self._refusals: dict[tuple[bytes, str | None], Refusal] = {}

    def results(self, group: Sequence[Pod]) -> list[_Result]:
        state = self._chooser.state
        shares, checkpoint = shares_if_served(state, group), state.checkpoint()
        while isinstance((outcomes := self._outcomes(group, shares))[0], Served):
            # Only now do we know how many devices the pods get, and of which classes.
            found = shares_if_served(state, group) if state.cluster.devices else shares
            if not any(map(is_worse, found, shares)):
                count_as_served(state, group, shares := found)
                state.close_promised_nodes()
                self._refusals.clear()
                break
            state.roll_back(checkpoint)
            shares = [new if is_worse(new, old) else old for new, old in zip(found, shares, strict=True)]
        by_pod = {pod_id(pod): share for pod, share in zip(group, shares, strict=True)}
        pods = [each.pod if isinstance(each, Served) else pod for pod, each in zip(group, outcomes, strict=True)]
        return [_Result(pod, by_pod[pod_id(pod)], each) for pod, each in zip(pods, outcomes, strict=True)]

    def _outcomes(self, group: Sequence[Pod], shares: Sequence[ShareAnswer]) -> Sequence[Served | Refusal]:
        chooser = self._chooser
        set_guarantee_of(chooser.state, group, shares)
        displaces = displacement(chooser.state, group, shares)
        own = [chooser.candidates.refusal(pod, share) or displaces for pod, share in zip(group, shares, strict=True)]
        gang = _gang_to_serve(chooser, group[0])
        return self._gang(gang, group, own) if gang else [own[0] or self._single(group[0])]

    def _gang(self, gang: Gang, group: Sequence[Pod], own: Sequence[Refusal | None]) -> Sequence[Served | Refusal]:
        """Returns a refusal for each pod of the group, or else the pods in the order in which they are served."""
        result = (
            _why_incomplete(gang, group, own, self._chooser.candidates.membership.ownership)
            or GangSearch(self._chooser, group).plan()
        )
        if isinstance(result, Refusal):
            lead = f"the waiting pods of its gang {gang.name} are placed all or none, and "
            return [refusal or result.prefixed(lead) for refusal in own]
        return result

    def _single(self, pod: Pod) -> Served | Refusal:
        chooser, state = self._chooser, self._chooser.state
        if (key := (likeness(pod, state.cluster.snapshot), state.tally.guarantee_of)) not in self._refusals:
            fit = Fit(state.cluster, pod)
            if choice := chooser.cheapest(fit, state.evictions_left):
                return serve(chooser, fit, choice.info, choice.victims)
            self._refusals[key] = why_not_placed(chooser, fit)
        return self._refusals[key]


def _gang_to_serve(chooser: NodeChooser, pod: Pod) -> Gang | None:
    is_alone = Allowance.PARTIAL in chooser.state.limits.allowed or node_of(pod)
    return None if is_alone else chooser.candidates.gangs.of(pod)


def _why_incomplete(
    gang: Gang, waiting: Sequence[Pod], refusals: Sequence[Refusal | None], ownership: Ownership
) -> Refusal | None:
    """Returns why the gang would not run even if we found room for each of its waiting pods."""
    for pod, refusal in zip(waiting, refusals, strict=True):
        if refusal:
            text = f"{display_name(pod)} can't be placed: {refusal.text}"
            return Refusal(RefusalCode.GANG_INCOMPLETE, text, AllowVictims(Allowance.PARTIAL))
    if missing := gang.missing_pods(ownership):
        text = f"only {len(gang.members)} of the {len(gang.members) + missing} pods that it needs exist"
        return Refusal(RefusalCode.GANG_INCOMPLETE, text, AllowVictims(Allowance.PARTIAL))
    return None


def _step(chooser: NodeChooser, planned: _Result, is_named: bool) -> ReclaimStep:
    pod, share, result = planned
    gang = chooser.candidates.gangs.of(pod)
    step = partial(
        ReclaimStep,
        pod,
        gang=gang.name if gang else None,
        is_all_or_none=bool(_gang_to_serve(chooser, pod)),
        team=chooser.candidates.shares.teams.of(pod).name,
        share=share,
    )
    if isinstance(result, Refusal):
        is_not_ours = result.code is RefusalCode.OTHER_SCHEDULER and not is_named
        return step(StepOutcome.SKIPPED if is_not_ours else StepOutcome.REFUSED, result)
    victims = tuple(chooser.state.as_victim(each, result.info.name) for each in result.victims)
    reason = _reason(victims, result.leaving)
    if share is Share.GUARANTEED:
        reason = reason.prefixed("it is within its team's guarantee; ")
    return step(
        StepOutcome.PLACED,
        reason,
        result.info.name,
        victims,
        tuple(result.leaving),
        needs_scheduler=result.needs_scheduler,
    )


def _reason(victims: Sequence[Victim], leaving: Sequence[Pod]) -> Message:
    needs = [counted(len(victims), "eviction")] if victims else []
    needs += [f"{counted(len(leaving), 'terminating pod')} to go"] if leaving else []
    parts = [f"needs {' and '.join(needs)}" if needs else "it fits already"]
    parts += dict.fromkeys(harm for victim in victims for harm in victim.harms)
    reluctant = (victim.pod for victim in victims if prefers_no_eviction(victim.pod))
    parts += (f"{display_name(pod)} is marked prefer-no-eviction, but no other pod would do" for pod in reluctant)
    return Message("; ".join(parts))


def _natural_name(pod: Pod) -> str:
    return natural_key(name_of(pod))
