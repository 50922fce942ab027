"""Decides, for each waiting pod in turn, the node and the victims."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import uid_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import (
    DEFAULT_SCHEDULER,
    display_name,
    gates_of,
    is_responsible_for,
    is_terminating,
    node_of,
    scheduler_of,
)
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import verdict
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pools.membership import Member, Membership
from kubectl_pool.engine.pools.ranking import rank
from kubectl_pool.engine.reclaim.budgets import Budgets
from kubectl_pool.engine.reclaim.preemption import Comebacks
from kubectl_pool.engine.reclaim.protection import protection
from kubectl_pool.engine.reclaim.replacements import Replacements
from kubectl_pool.engine.reclaim.search import Objection, Search
from kubectl_pool.model.hold import Hold, hold_on
from kubectl_pool.model.policy import Pool, Reclaim
from kubectl_pool.model.reclaim_plan import Allowance, ReclaimStep, Replacement, StepOutcome, Victim
from kubectl_pool.model.reports import Standing
from kubectl_pool.text.wording import counted


@dataclass(frozen=True)
class Limits:
    max_evictions: int
    allowed: Collection[Allowance] = ()


class _Choice(NamedTuple):
    cost: tuple[int, int, bool]
    """The top victim's importance, how many victims, and whether we must wait for other pods to go."""
    info: NodeInfo
    victims: list[Pod]


class Planner:
    def __init__(self, membership: Membership, pool: Pool, limits: Limits) -> None:
        """Any hold in the snapshot is taken to be another run's, and alive."""
        self.membership, self._pool, self._limits = membership, pool, limits
        self._room = SimulatedCluster(membership.snapshot)
        self._budgets = Budgets(membership.snapshot)
        self._replacements = Replacements(self._room, membership.ownership)
        self._evictions_left = limits.max_evictions
        self._nodes = {info.name: info for info in self._room.nodes if membership.pool_of_node(info.name) == pool.name}
        self._served: dict[str, Hold] = {
            name: hold for node in membership.snapshot.nodes.items if (hold := hold_on(node)) for name in hold.pods
        }

        pods = (pod for pod in membership.snapshot.pods.items if not node_of(pod) or node_of(pod) in self._nodes)
        self.waiting: list[Pod] = []
        self._guests: dict[str, list[Pod]] = {name: [] for name in self._nodes}
        """Least important first."""
        self._importance: dict[int, int] = {}
        """The same for pods that only their names part, so that the number of victims can decide between nodes."""
        members = list(map(membership.member, pods))
        own = [
            each.pod for each in members if each.home == pool.name and each.standing in (Standing.OWN, Standing.WAITING)
        ]
        self._comebacks = Comebacks(self._room, self._replacements, own)
        self._settled: dict[int, Replacement] = {}
        for queue in rank(membership, filter(self._takes_part, members)):
            self.waiting = [member.pod for member in queue.members if member.standing is Standing.WAITING]
            guests = [member.pod for member in reversed(queue.members) if member.standing.is_guest]
            for importance, (_, equals) in enumerate(groupby(guests, queue.order.sort_key)):
                for pod in equals:
                    self._guests[node_of(pod) or ""].append(pod)
                    self._importance[id(pod)] = importance

    def plan(self, pods: Iterable[Pod]) -> list[ReclaimStep]:
        choices = [self._step(pod) for pod in pods]
        # Only now do the harmless replacements get their places, from what the waiting pods have left.
        return [replace(step, victims=tuple(self._victim(each, step) for each in victims)) for step, victims in choices]

    def why_not_served(self, pod: Pod) -> str | None:
        member = self.membership.member(pod)
        if member.standing is not Standing.WAITING or is_terminating(pod):
            return f"it is not waiting: it is {'terminating' if is_terminating(pod) else member.standing}"
        if member.home != self._pool.name:
            return f'its home is not pool "{self._pool.name}"'
        if gates_of(pod):
            return f"it has scheduling gates: {', '.join(gates_of(pod))}"
        if not is_responsible_for(DEFAULT_SCHEDULER, pod):
            return f"it waits for another scheduler, {scheduler_of(pod)}"
        return None

    def confirm(self, pod: Pod, node: str, victims: Sequence[Pod], *, waits: bool) -> None:
        """That an earlier plan's step is still sound in this newer snapshot. Raises PoolError if it is not.

        Only if we are yet to wait for them does the room of terminating pods count as free.
        """
        if why := self.why_not_served(pod) or self._refusal(pod):
            raise PoolError(why)
        if node not in self._nodes:
            raise PoolError(f"{node} has left the pool")
        info, planned = self._nodes[node], set(map(uid_of, victims))
        present = [each for each in info.pods if uid_of(each) in planned and not is_terminating(each)]
        for victim in present:
            if why := "it is no guest any more" if id(victim) not in self._importance else self._protection(victim):
                raise PoolError(f"{display_name(victim)} has changed: {why}")
        if not self._budgets.allow(present):
            raise PoolError("a disruption budget no longer allows all its evictions")
        if objection := self._objection(present, pod, info):
            raise PoolError(objection.why)
        fit = Fit(self._room, pod)
        with fit.without([*present, *(filter(is_terminating, info.pods) if waits else ())]):
            if reasons := fit.reasons(info):
                raise PoolError(f"it would no longer fit {node}: {reasons[0]}")

    def _takes_part(self, member: Member) -> bool:
        if member.standing is Standing.WAITING:
            return member.home == self._pool.name and not self.why_not_served(member.pod)
        return member.standing.is_guest and not is_terminating(member.pod)

    def _refusal(self, pod: Pod) -> str | None:
        if self._pool.reclaim is Reclaim.NEVER:
            return f'pool "{self._pool.name}" has reclaim: Never ({self._pool.location})'
        if hold := self._served.get(display_name(pod)):
            return f"another run, of {hold.holder}, is making room for it"
        return None

    def _step(self, pod: Pod) -> tuple[ReclaimStep, list[Pod]]:
        if why := self.why_not_served(pod) or self._refusal(pod):
            return ReclaimStep(pod, StepOutcome.REFUSED, why), []
        fit = Fit(self._room, pod)
        if not (choice := self._cheapest(fit, self._evictions_left)):
            return ReclaimStep(pod, StepOutcome.REFUSED, self._why_not(fit)), []

        info, victims = choice.info, choice.victims
        for victim in victims:
            fit.remove(victim)
        terminating = list(filter(is_terminating, info.pods))
        leaving = Search(fit, info, terminating).spared(terminating)
        for each in leaving:
            fit.remove(each)
        fit.place(pod, info)
        self._budgets.spend(victims)
        self._evictions_left -= len(victims)
        self._guests[info.name] = [guest for guest in self._guests[info.name] if self._room.placement(guest)]
        self._replacements.count_failures(victims)
        self._settled |= self._comebacks.commit(victims, pod, info.name)

        needs = [counted(len(victims), "eviction")] if victims else []
        needs += [f"{counted(len(leaving), 'terminating pod')} to go"] if leaving else []
        reason = f"needs {' and '.join(needs)}" if needs else "it fits already"
        return ReclaimStep(pod, StepOutcome.PLACED, reason, info.name, leaving=tuple(leaving)), victims

    def _victim(self, pod: Pod, step: ReclaimStep) -> Victim:
        return Victim(pod, self._settled.get(id(pod)) or self._replacements.settle(pod, step.node or ""))

    def _cheapest(self, fit: Fit, most: int) -> _Choice | None:
        best: _Choice | None = None
        for info in self._nodes.values():
            if fit.fits(info):
                return _Choice((-1, 0, False), info, [])
        for info in self._nodes.values():
            # A guest more important than the best top victim so far can't be part of a cheaper set.
            guests = (
                each for each in self._guests[info.name] if not best or self._importance[id(each)] <= best.cost[0]
            )
            candidates = [guest for guest in guests if not self._protection(guest)]
            terminating = list(filter(is_terminating, info.pods))
            if not candidates and not terminating:
                continue
            with fit.without(terminating):
                objection = partial(self._objection, owner=fit.pod, info=info)
                victims = Search(fit, info, candidates).cheapest(self._budgets, most, objection)
            if victims is not None:
                cost = self._importance[id(victims[-1])] if victims else -1, len(victims), bool(terminating)
                best = _Choice(cost, info, victims) if best is None or cost < best.cost else best
        return best

    def _protection(self, guest: Pod) -> str | None:
        return (
            protection(guest, self._limits.allowed)
            or self._replacements.protection(guest)
            or self._budgets.protection(guest)
        )

    def _objection(self, victims: Sequence[Pod], owner: Pod, info: NodeInfo) -> Objection | None:
        """To victims that could each be evicted, and together free enough."""
        if Allowance.BARE not in self._limits.allowed and (straw := self._replacements.last_straw(victims)):
            why = f"evicting {display_name(straw)} would take its Job past its backoffLimit (see --allow bare)"
            return Objection(straw, why)
        comeback = self._comebacks.find(victims, owner, info) if victims else None
        return comeback and Objection(comeback.victim, str(comeback))

    def _why_not(self, fit: Fit) -> str:
        if not self._nodes:
            return f'pool "{self._pool.name}" has no nodes'
        if self._evictions_left < max(map(len, self._guests.values())) and (
            choice := self._cheapest(fit, len(self._importance))
        ):
            evictions = counted(len(choice.victims), "eviction")
            return f"it needs {evictions}, and --max-evictions leaves {self._evictions_left}"
        found = []
        for info in self._nodes.values():
            guests = self._guests[info.name]
            with fit.without([*guests, *filter(is_terminating, info.pods)]):
                reasons = fit.reasons(info)
                if verdict(reasons) is None:
                    return f"nothing is evicted for a pod whose fit is unknown: {reasons[0].text}"
                found.append((info, reasons))
            if not reasons:
                return f"on {info.name}, {self._what_blocks(fit, info, guests)}"
        closest = min(found, key=lambda each: len(each[1]))
        return f"it would fit no node even with no guests; on {closest[0].name}: {'; '.join(map(str, closest[1]))}"

    def _what_blocks(self, fit: Fit, info: NodeInfo, guests: list[Pod]) -> str:
        """For a node on which it would fit if every guest could go."""
        with fit.without(filter(is_terminating, info.pods)):
            free_first = sorted(guests, key=lambda guest: bool(self._protection(guest)))
            needed = Search(fit, info, free_first).spared(free_first)
        for guest in needed:
            if why := self._protection(guest):
                return f"{display_name(guest)} is in the way, but {why}"
        if objection := self._objection(needed, fit.pod, info):
            return objection.why
        budgets = ", ".join(sorted({name for guest in needed if (name := self._budgets.charged(guest))}))
        allowance = f"the disruption budgets allow ({budgets})" if budgets else "we found a way to evict"
        return f"{counted(len(needed), 'pod')} must go, more than {allowance}"
