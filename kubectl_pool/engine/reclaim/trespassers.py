"""Plans the eviction of the pods that run where the lending rules forbid, whether or not any pod waits for the room."""

from collections.abc import Collection, Iterator, Sequence

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import PodId, is_active, node_of, pod_id
from kubectl_pool.core.workloads.kind import PodRole
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.eviction.ledger import Evictions
from kubectl_pool.engine.eviction.protections import lost_with
from kubectl_pool.engine.fit.empty_nodes import EmptyNodes
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member
from kubectl_pool.engine.pools.ranking import rank
from kubectl_pool.engine.reclaim.candidates import pool_refusal
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.engine.workloads.gangs import Gang
from kubectl_pool.model.messages import AllowVictims, Hint, Message
from kubectl_pool.model.reclaim_plan import Allowance, Limits, ReclaimStep, StepOutcome, Victim
from kubectl_pool.model.refusal import Refusal, RefusalCode


def trespassers(view: ClusterView, pools: Collection[str]) -> list[Member]:
    """Returns the active pods that run where lending forbids it, in these pools or, if none is named, on any node."""
    members = (view.member(pod) for pod in view.snapshot.pods.items if node_of(pod) and is_active(pod))
    forbids = InstalledPolicies(view).forbids
    return [each for each in members if (not pools or each.host in pools) and forbids(each.pod, each.home, each.host)]


class TrespasserPlanner:
    """Goes through the trespassers from the end of each pool's order. Those of one gang are evicted all or none."""

    def __init__(self, view: ClusterView, installed: InstalledPolicies, limits: Limits) -> None:
        self._view, self._installed, self._allowed = view, installed, limits.allowed
        self._shares, self._empty_nodes, self._cluster = (
            Shares(view),
            EmptyNodes(view.counts),
            SimulatedCluster(view.counts),
        )
        self._evictions = Evictions(view, self._cluster, self._shares, installed, limits)
        self._replacements = self._evictions.replacements

    def steps(self, members: Sequence[Member]) -> Iterator[ReclaimStep]:
        groups: dict[Gang | PodId, list[Member]] = {}
        for ranking in rank(self._view, members, self._shares):
            for member in reversed(ranking.members):
                groups.setdefault(self._view.gangs.of(member.pod) or pod_id(member.pod), []).append(member)
        for key, group in groups.items():
            yield from self._steps_of_group(group, key if isinstance(key, Gang) else None)

    def _steps_of_group(self, group: Sequence[Member], gang: Gang | None) -> Iterator[ReclaimStep]:
        pods, own = [each.pod for each in group], list(map(self._why_it_stays, group))
        shared = self._why_all_stay(pods, own)
        victims = [] if shared else self._evict(pods)
        for index, (member, refusal) in enumerate(zip(group, own, strict=True)):
            yield ReclaimStep(
                member.pod,
                StepOutcome.REFUSED if shared else StepOutcome.EVICTED,
                refusal or shared or _reason(member, victims[index]),
                node_of(member.pod),
                tuple(victims[index : index + 1]),
                gang=gang.name if gang else None,
                is_all_or_none=gang is not None,
                team=self._shares.teams.of(member.pod).name,
                share=self._shares.of(member.pod),
            )

    def _why_it_stays(self, member: Member) -> Refusal | None:
        host = self._view.rules.pools[member.host] if isinstance(member.host, str) else None
        refusal = pool_refusal(host) if host else None
        return refusal or self._evictions.protection(member.pod) or self._why_it_would_come_back(member)

    def _why_it_would_come_back(self, member: Member) -> Refusal | None:
        view, replacement = self._view, self._replacements.pod_for(member.pod)
        if replacement is None or self._replacements.role_of(member.pod) is PodRole.RUN_ONCE:
            return None
        if why := self._replacements.why_not_admitted(member.pod):
            return self._unless_loss_is_allowed(why)
        fit, infos = Fit(self._cluster, replacement), self._cluster.infos
        suitable = (infos.get(name) for name in self._empty_nodes.that_could_run(replacement))
        nodes = [info.name for info in suitable if all(r.cause is not Cause.VOLUME for r in fit.volumes.reasons(info))]
        for node in nodes:
            if self._installed.forbids(replacement, member.home, view.pool_of_node(node)):
                is_same = node_of(member.pod) in nodes
                text = "its replacement could come back" if is_same else f"its replacement could trespass on {node}"
                advice = [Hint.CONFINE_REPLACEMENT if view.ownership.can_be_moved_by_pin(member.pod) else Hint.ENFORCE]
                if self._installed.confines(replacement):
                    text, advice = f"{text}, as its own selectors or nodeName demand; change its workload first", []
                return Refusal(RefusalCode.REPLACEMENT_WOULD_TRESPASS, text, *advice)
        return None if nodes else self._unless_loss_is_allowed("no present node that it may use suits it")

    def _unless_loss_is_allowed(self, why: str) -> Refusal | None:
        """Evicting a pod whose replacement can't run loses as much as evicting one that has no controller."""
        text = f"its replacement would not run, since {why}; mend its workload first"
        refusal = Refusal(RefusalCode.REPLACEMENT_WOULD_NOT_RUN, text, AllowVictims(Allowance.BARE))
        return None if Allowance.BARE in self._allowed else refusal

    def _why_all_stay(self, pods: Sequence[Pod], own: Sequence[Refusal | None]) -> Refusal | None:
        for pod, refusal in zip(pods, own, strict=True):
            if refusal:
                group = self._evictions.losses.lost_with(pod)
                return refusal.prefixed(lost_with(group, pod)) if group else refusal
        return self._evictions.why_not(pods)

    def _evict(self, pods: Sequence[Pod]) -> list[Victim]:
        self._evictions.add(pods)
        return [self._evictions.as_victim(pod, self._evictions.replacement_of(pod, ())) for pod in pods]


def _reason(member: Member, victim: Victim) -> Message:
    where = f'pool "{member.host}"' if member.host else "a node in no pool"
    borrower = f'pool "{member.home}"' if member.home else "a pod with no home"
    return Message("; ".join([f"{borrower} may not borrow from {where}", *victim.harms]))
