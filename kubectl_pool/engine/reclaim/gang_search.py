"""Finds nodes and victims for all the waiting pods of a gang together."""

import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, count, islice

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.requests import Resources, add_to
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.likeness import likeness
from kubectl_pool.engine.reclaim.costs import Harm
from kubectl_pool.engine.reclaim.diagnosis import why_no_victims_do
from kubectl_pool.engine.reclaim.lost_groups import LostGroup
from kubectl_pool.engine.reclaim.node_choice import Choice, NodeChooser
from kubectl_pool.engine.reclaim.serving import Served, serve
from kubectl_pool.engine.reclaim.shortfall import Shortfall
from kubectl_pool.engine.reclaim.state import Checkpoint
from kubectl_pool.engine.resources.counts import may_be_device
from kubectl_pool.model.messages import RaiseEvictionLimit
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.text.wording import counted

_MOST_RETREATS = 60
"""How often one search takes a member off its node again to try another."""
_MOST_GANG_SETS, _MOST_STEPS = 32, 400
"""How many sets of gangs, and how many choices of a node in all, are tried to lose less than the first plan does."""


class GangSearch:
    """The search for one gang. Only `plan` changes the state of the chooser, and only if it succeeds."""

    def __init__(self, chooser: NodeChooser, members: Sequence[Pod]) -> None:
        self._chooser, self._state = chooser, chooser.state
        self._start = chooser.state.checkpoint()
        # The largest go first, since they have the fewest nodes to choose from.
        self._members = sorted(members, key=lambda pod: _size(chooser.state.cluster.counts.requests(pod)), reverse=True)
        self._likeness = [likeness(pod, self._state.cluster.snapshot) for pod in self._members]
        self._failure: tuple[int, Refusal] | None = None
        self._steps: Iterator[int] = count()

    def plan(self) -> list[Served] | Refusal:
        """Serves every member, or says why that can't be done."""
        left = self._state.evictions_left
        if (found := self._search(sys.maxsize)) is None:
            assert self._failure
            placed, refusal = self._failure
            lead = f"only {placed} of the {len(self._members)} could be placed; for the next, with those in place, "
            return refusal.prefixed(lead if placed else "not even the first could be placed: ")
        if (needed := len(_victims(found))) > left and (found := self._search(left)) is None:
            needed = self._fewest_evictions(needed, left)
            text = f"they need {counted(needed, 'eviction')}"
            return Refusal(RefusalCode.EVICTION_LIMIT, text, RaiseEvictionLimit(left, needed))
        return self._replay(self._improved(found, left))

    def _fewest_evictions(self, enough: int, too_few: int) -> int:
        """Returns the lowest limit on evictions with which we find a plan. The cheapest plan may need more."""
        most = enough - 1  # the cheapest plan is often the smallest too, which one search then shows
        while enough - too_few > 1:
            if found := self._search(most):
                enough = len(_victims(found))
            else:
                too_few = most
            most = (enough + too_few) // 2
        return enough

    def _improved(self, best: list[Served], most: int) -> list[Served]:
        """Returns the plan, or a cheaper one that loses other gangs.

        Taking members one by one spares a gang for as long as it can. If that gang is lost in the end, its room should
        have been used from the start. So we search again for sets of gangs, each time as if just those were lost.
        """
        costs = self._chooser.costs
        if not (lost := costs.intact_gangs(_victims(best))):
            return best
        candidates = (candidate for node in self._state.nodes for candidate in self._state.candidates_on(node))
        others = costs.intact_gangs(
            candidate for candidate in candidates if not self._chooser.protection.lasting(candidate)
        )
        sets = (each for gangs in (lost, others) for each in islice(_subsets(gangs), _MOST_GANG_SETS))
        self._steps = iter(range(_MOST_STEPS + len(lost) * len(self._members) * 2))
        for gangs in dict.fromkeys(map(frozenset, (lost, *sets))):
            cost = costs.of(_victims(best))
            is_promising = Harm.of_losing(gangs) <= cost.harm
            if is_promising and (found := self._search(most, gangs)) and costs.of(_victims(found)) < cost:
                best = found
        return best

    def _search(self, most: int, only_lost: Collection[LostGroup] | None = None) -> list[Served] | None:
        """Gives each member its cheapest node in turn. If one finds none, the one before it tries its next best.

        With `only_lost`, those gangs are taken to be lost already, and no other may be.
        """
        state, retreats = self._state, _MOST_RETREATS
        served: list[Served] = []
        earlier: list[tuple[Checkpoint, dict[str, int]]] = []
        most_on: dict[str, int] = {}
        """For the next member, the nodes that have led nowhere unless it takes at most so many victims there."""
        state.tally = replace(state.tally, lost=state.tally.lost.union(only_lost or ()))
        while next(self._steps, None) is not None:
            index = len(served)
            fit = Fit(state.cluster, self._members[index])
            choice = self._choose(fit, served, most, most_on)
            if choice and (only_lost is None or not choice.cost.harm.lost_pods):
                # Fewer victims on the same node help only if evictions are what runs out.
                next_time = {choice.info.name: len(choice.victims) - 1 if most < sys.maxsize else -1}
                earlier.append((state.checkpoint(), most_on | next_time))
                served.append(serve(self._chooser, fit, choice.info, choice.victims))
                if len(served) < len(self._members):
                    # A member that is just like this one need not try the nodes that are ruled out for this one.
                    is_alike = self._likeness[index + 1] == self._likeness[index]
                    most_on = {name: limit for name, limit in most_on.items() if limit < 0 and is_alike}
                    continue
                state.roll_back(self._start)
                if len(_victims(plan := self._without_spare_victims(served))) <= most:
                    replayed = self._replay(plan)
                    state.roll_back(self._start)
                    if not isinstance(replayed, Refusal):
                        return plan
                    self._failure = self._failure or (index, replayed)
                earlier = self._restored(served, [limits for _, limits in earlier], only_lost or ())
            elif self._failure is None:
                self._failure = index, why_no_victims_do(self._chooser, fit)
            if not (served and retreats):
                break
            retreats -= 1
            checkpoint, most_on = earlier.pop()
            state.roll_back(checkpoint)
            served.pop()
        state.roll_back(self._start)
        return None

    def _choose(self, fit: Fit, served: Sequence[Served], most: int, most_on: Mapping[str, int]) -> Choice | None:
        """Earlier victims on a node do not count against the limit there, since a new one may make them spare."""
        left, limits = most - len(_victims(served)), dict[str, int]()
        for each in served:
            limits[each.info.name] = limits.get(each.info.name, left) + len(each.victims)
        limits |= {name: min(limit, limits.get(name, left)) for name, limit in most_on.items()}
        return self._chooser.cheapest(fit, max(left, 0), limits)

    def _restored(
        self, served: Sequence[Served], limits: Sequence[dict[str, int]], lost: Collection[LostGroup]
    ) -> list[tuple[Checkpoint, dict[str, int]]]:
        """Serves the members again as they were, and returns the checkpoint before each with its limits."""
        state, earlier = self._state, []
        state.tally = replace(state.tally, lost=state.tally.lost.union(lost))
        for (pod, info, victims, *_), most_on in zip(served, limits, strict=True):
            earlier.append((state.checkpoint(), most_on))
            serve(self._chooser, Fit(state.cluster, pod), info, victims)
        return earlier

    def _without_spare_victims(self, plan: list[Served]) -> list[Served]:
        """Lets each victim stay that is not needed after all, since a later member's victim has freed enough."""
        members_on = Counter(each.info.name for each in plan)
        shared = [(each.info, victim) for each in plan if members_on[each.info.name] > 1 for victim in each.victims]
        for info, spared in sorted(shared, key=lambda pair: self._chooser.costs.of([pair[1]]), reverse=True):
            here = [each for each in plan if each.info is info]
            kept = [victim for victim in _victims(here) if victim is not spared]
            needs: Resources = {}
            for each in here:
                add_to(needs, self._state.cluster.least_room_for(each.pod))
            if Shortfall(needs, info, kept, self._state.leaving(info)).shortest_prefix() is None:
                continue
            fewer = [each._replace(victims=kept * (each is here[0])) if each.info is info else each for each in plan]
            if not isinstance(self._replay(fewer), Refusal):
                plan = fewer
            self._state.roll_back(self._start)
        return plan

    def _replay(self, plan: Sequence[Served]) -> list[Served] | Refusal:
        """Applies the plan to the state, now that all its nodes are known, unless some step does not hold then."""
        state, served = self._state, []
        state.tally = replace(state.tally, held=frozenset(each.info.name for each in plan))
        for pod, info, victims, *_ in plan:
            fit = Fit(state.cluster, pod)
            with fit.without([*victims, *state.leaving(info)]):
                reasons = fit.reasons(info)
            objection = None if reasons else self._chooser.protection.objection(victims, pod, info)
            if reasons or objection:
                state.roll_back(self._start)
                return objection.refusal if objection else Refusal(RefusalCode.NO_VICTIMS_FOUND, str(reasons[0]))
            served.append(serve(self._chooser, fit, info, victims))
        state.tally = replace(state.tally, held=frozenset())
        return served


def _subsets(gangs: Sequence[LostGroup]) -> Iterator[tuple[LostGroup, ...]]:
    return (each for size in range(len(gangs) + 1) for each in combinations(gangs, size))


def _victims(plan: Sequence[Served]) -> list[Pod]:
    return [victim for each in plan for victim in each.victims]


def _size(requests: Resources) -> tuple[int, ...]:
    return (
        sum(n for name, n in requests.items() if may_be_device(name)),
        requests.get("cpu", 0),
        requests.get("memory", 0),
    )
