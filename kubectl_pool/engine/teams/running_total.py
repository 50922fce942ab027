"""Decides the share of each of a team's pods on one pool, from those that were counted before it."""

from dataclasses import dataclass, field

from kubectl_pool.core.pods.requests import Resources, add_to
from kubectl_pool.engine.teams.amounts import ShareAmounts
from kubectl_pool.engine.workloads.gangs import Gang
from kubectl_pool.model.reports import Share


@dataclass
class Demand:
    """What one pod, or some pods of one gang together, ask of a pool."""

    requests: Resources
    gang: Gang | None = None
    trespasses: bool = False
    lacking: Resources = field(default_factory=dict)
    """What the rest of the gang needs, if only a part of it is bound. That part is Guaranteed only if all would be."""


@dataclass
class RunningTotal:
    """What the pods of one team that have been counted so far hold of one pool."""

    amounts: ShareAmounts
    guaranteed: Resources = field(default_factory=dict)
    """The requests of the Guaranteed pods."""
    within_limit: Resources = field(default_factory=dict)
    """The requests of the pods that are not OverLimit."""
    gangs: dict[Gang, Share] = field(default_factory=dict)
    held: Resources = field(default_factory=dict)
    """The requests of all the pods. A small pod can be Surplus while a large one has the team past its limit."""

    def share_of(self, demand: Demand) -> Share | None:
        """Returns the share that the pods would have if they were counted next.

        More pods of a gang that has been counted are at best what that gang is.
        """
        guarantee, limit = self.amounts
        asked = {name: amount for name, amount in demand.requests.items() if amount}
        so_far = self.gangs.get(demand.gang) if demand.gang else None
        if so_far is None and asked.keys().isdisjoint([*guarantee, *limit]):
            return None
        may_be_guaranteed = so_far is Share.GUARANTEED if so_far else not asked.keys().isdisjoint(guarantee)
        add_to(whole := asked.copy(), {name: amount for name, amount in demand.lacking.items() if amount})
        if may_be_guaranteed and not demand.trespasses and _fits(whole, self.guaranteed, guarantee, limit):
            return Share.GUARANTEED
        is_over = so_far is Share.OVER_LIMIT or not _fits(asked, self.within_limit, limit)
        return Share.OVER_LIMIT if is_over else Share.SURPLUS

    def count(self, demand: Demand, share: Share | None) -> None:
        add_to(self.held, demand.requests)
        if share is Share.GUARANTEED:
            add_to(self.guaranteed, demand.requests)
        if share in (Share.GUARANTEED, Share.SURPLUS):
            add_to(self.within_limit, demand.requests)
        if share and demand.gang:
            self.gangs[demand.gang] = share

    def copy(self) -> "RunningTotal":
        return RunningTotal(
            self.amounts, self.guaranteed.copy(), self.within_limit.copy(), self.gangs.copy(), self.held.copy()
        )


def _fits(asked: Resources, used: Resources, *bounds: Resources) -> bool:
    return all(used.get(name, 0) + asked[name] <= bound[name] for bound in bounds for name in bound if name in asked)
