"""The verdict on a pod that waits for the scheduler, or that a workload would create next."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.core.pods import DEFAULT_SCHEDULER, is_responsible_for
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.funnel import Funnel, Group, Stage
from kubectl_pool.engine.fit.reasons import Cause
from kubectl_pool.engine.fit.summary import lent, lent_text
from kubectl_pool.engine.pools.membership import Member, Membership
from kubectl_pool.engine.reports.explain.verdict import Verdict
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.engine.teams.victim_classes import victim_class
from kubectl_pool.model.explanation import NewNodeFit, VerdictCause
from kubectl_pool.model.messages import NextStep, Step
from kubectl_pool.model.policy import Reclaim
from kubectl_pool.model.reports import Share, Standing
from kubectl_pool.text.wording import counted

_BY_OTHER_PODS = {
    Cause.VOLUME_IN_USE: "a volume that another pod uses",
    Cause.HOST_PORT: "a host port that is taken",
    Cause.POD_AFFINITY: "its pod affinity",
    Cause.POD_ANTI_AFFINITY: "its anti-affinity",
    Cause.OTHERS_ANTI_AFFINITY: "the anti-affinity of other pods",
    Cause.SPREAD: "its topology spread",
    Cause.NOMINATION: "room that is kept for another pod",
}


class Candidate(NamedTuple):
    """The pod that a verdict is about."""

    member: Member
    funnel: Funnel
    called: str
    """What the sentence calls it, such as "it" or "one more pod"."""
    waits: str
    """How the sentence says that it has no node, such as "it waits" or "one more would wait"."""
    waiting_as: str | None
    """If the pod exists, the TYPE/NAME by which the user can name it."""


class Scheduling:
    """Judges one pod by its funnel."""

    def __init__(self, membership: Membership, shares: Shares, candidate: Candidate) -> None:
        self._membership, self._shares, self._candidate = membership, shares, candidate
        self._funnel, self._home = candidate.funnel, candidate.member.home

    def verdict(self, new_nodes: Sequence[NewNodeFit]) -> Verdict:
        funnel, called = self._funnel, self._candidate.called
        if not self._membership.snapshot.nodes.complete:
            return Verdict(
                VerdictCause.UNKNOWN, f"we can't tell where {called} fits, since the nodes could not be read"
            )
        if funnel.fitting:
            return Verdict(VerdictCause.FITS, f"{called} fits {len(funnel.fitting)} of {counted(funnel.size, 'node')}")
        if funnel.groups and (closest := funnel.groups[0]).stage is Stage.UNKNOWN:
            return Verdict(VerdictCause.UNKNOWN, f"we can't tell whether {called} fits: {closest.reason.text}")
        cause, why, step = self._why_not()
        if cause is not VerdictCause.MISSING_CLAIM and (
            growing := next((each for each in new_nodes if each.fits is True), None)
        ):
            why += f"; an autoscaler can add a node for it to pool {growing.pool}"
        return Verdict(cause, f"{self._candidate.waits}: {why}", step)

    def _why_not(self) -> Verdict:
        funnel, home = self._funnel, self._home
        pools = {each[0].name for each in self._membership.pools_by_node.values() if each}
        if isinstance(home, str) and home not in pools:
            return Verdict(VerdictCause.POOL_EMPTY, f"its pool, {home}, has no nodes")
        if claim := next((each for each in funnel.reasons if each.cause is Cause.CLAIM), None):
            return Verdict(VerdictCause.MISSING_CLAIM, claim.text)
        if not funnel.groups:
            return Verdict(VerdictCause.NO_MATCHING_NODE, "the cluster has no nodes")
        closest = funnel.groups[0]
        if closest.stage <= Stage.TOO_SMALL:
            nodes = counted(funnel.size, "node")
            if closest.stage is Stage.NOT_SELECTED:
                return Verdict(VerdictCause.NO_MATCHING_NODE, f"0 of {nodes} match; {closest.reason.text}")
            return Verdict(
                VerdictCause.NO_ROOM, f"no node that it may use would do, even if empty; {_as_clause(closest)}"
            )
        pool = home if isinstance(home, str) else ""
        if closest.stage is Stage.UNAVAILABLE:
            return Verdict(VerdictCause.NODES_UNAVAILABLE, self._of_matching(), NextStep(Step.SEE_NODES, pool=pool))
        lacks_room = any(each.stage is Stage.NO_ROOM for each in funnel.groups)
        step = self._reclaim() or (NextStep(Step.SEE_USAGE, pool=pool) if pool and lacks_room else None)
        cause = VerdictCause.NO_ROOM if lacks_room else VerdictCause.OTHER_PODS
        return Verdict(cause, self._of_matching(), step if self._candidate.waiting_as else None)

    def _of_matching(self) -> str:
        """Says how many nodes match, what keeps the pod off them, and how much of what they lack is lent."""
        matching, groups = self._funnel.matching, [each for each in self._funnel.groups if each.stage > Stage.TOO_SMALL]
        parts = [
            f"{len(matching)} of {counted(self._funnel.size, 'node')} {'matches' if len(matching) == 1 else 'match'}"
        ]
        counts = Counter[tuple[str, str]]()
        for group in groups:
            counts[_predicate(group)] += len(group.found)
        for (one, several), count in counts.items():
            subject = (
                str(count)
                if count < len(matching)
                else "that one"
                if count == 1
                else "both"
                if count == 2
                else f"all {count}"
            )
            parts.append(f"{subject} {one if count == 1 else several}")
        if short := next((each for each in groups if each.reason.cause is Cause.RESOURCES), None):
            resource = short.reason.subject
            if amounts := lent(resource, short.nodes, self._home, self._membership):
                parts.append(
                    lent_text(resource, sum(amounts.values()), sorted(amounts, key=lambda name: -amounts[name]))
                )
        return "; ".join(parts)

    def _reclaim(self) -> NextStep | None:
        """Returns advice to reclaim, if the pod would fit a node without the pods that may have to give way to it."""
        pod, policy, name = self._candidate.member.pod, self._membership.policy, self._candidate.waiting_as
        if not name or policy.guessed or not is_responsible_for(DEFAULT_SCHEDULER, pod):
            return None
        by_pool: dict[object, list[NodeInfo]] = {}
        for info in self._funnel.matching:
            by_pool.setdefault(self._membership.pool_of_node(info.name), []).append(info)
        for pool in sorted(policy.pools.values(), key=lambda each: each.name != self._home):
            if pool.reclaim is Reclaim.NEVER or pool.name not in by_pool:
                continue
            share = self._shares.would_be([pod], pool.name)
            is_served = share is Share.GUARANTEED or (
                pool.name == self._home and share not in (Share.OVER_LIMIT, UNKNOWN)
            )
            if is_served and any(
                self._fits_after_reclaim(info, share is Share.GUARANTEED) for info in by_pool[pool.name]
            ):
                return NextStep(Step.RECLAIM, name, namespace_of(pod), pool.name)
        return None

    def _fits_after_reclaim(self, info: NodeInfo, is_guaranteed: bool) -> bool:
        teams, fit = self._shares.teams, self._funnel.fit

        def gives_way(other: Member) -> bool:
            is_of_other_team = teams.of(other.pod).name != teams.of(fit.pod).name
            may_go = other.standing is not Standing.OWN or (is_guaranteed and is_of_other_team)
            return may_go and victim_class(other.standing, self._shares.of(other.pod)) is not None

        with fit.without(each.pod for each in map(self._membership.member, info.pods) if gives_way(each)):
            return fit.fits(info) is True


def _as_clause(group: Group) -> str:
    return f"it {group.reason.text}" if group.reason.cause is Cause.RESOURCES else group.reason.text


def _predicate(group: Group) -> tuple[str, str]:
    """Returns what is said of one of the group's nodes, and of several."""
    reason = group.reason
    if group.stage is Stage.UNAVAILABLE:
        state = "cordoned" if reason.cause is Cause.CORDON else f"tainted {reason.subject}"
        return f"is {state}", f"are {state}"
    if group.stage is Stage.NO_ROOM:
        lacking = {Cause.DEVICES: "free devices", Cause.ATTACH_LIMIT: "a slot for a volume"}.get(reason.cause)
        lacking = lacking or ("a pod slot" if reason.subject == "pods" else reason.subject)
        return f"lacks {lacking}", f"lack {lacking}"
    return f"is ruled out by {_BY_OTHER_PODS[reason.cause]}", f"are ruled out by {_BY_OTHER_PODS[reason.cause]}"
