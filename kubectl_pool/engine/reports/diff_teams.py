"""What a change to the rules would do to teams' amounts, and to the team and the share of pods."""

from collections.abc import Iterator
from typing import NamedTuple

from kubectl_pool.core.pods.requests import resource_sort_key
from kubectl_pool.core.unknown import UNKNOWN, Answer
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.engine.teams.victim_classes import victim_class
from kubectl_pool.model.capacity import Amount
from kubectl_pool.model.differences import Difference
from kubectl_pool.model.reports import Standing
from kubectl_pool.model.rules import Location, Reclaim


class RulesVersion(NamedTuple):
    """One version of the rules, applied to the snapshot."""

    view: ClusterView
    shares: Shares

    def is_evictable(self, member: Member) -> Answer:
        """Whether the pod's standing and share let `reclaim` evict it for some waiting pod."""
        if (share := self.shares.of(member.pod)) is UNKNOWN or member.standing is Standing.UNKNOWN:
            return UNKNOWN
        pool = self.view.rules.pools.get(member.host) if isinstance(member.host, str) else None
        return bool(pool and pool.reclaim is not Reclaim.NEVER) and victim_class(member.standing, share) is not None

    def rule_of(self, member: Member) -> Location | None:
        """Returns where the share stands that the pod counts against, or else the matcher that gave it its team."""
        match = self.shares.teams.of(member.pod)
        share = match.possible[0].shares.get(str(member.pool)) if match.location else None
        return share.location if share else match.location


def team_differences(old: RulesVersion, new: RulesVersion) -> Iterator[Difference]:
    had, has = old.view.rules.teams, new.view.rules.teams
    for name in sorted({*had, *has}):
        team = has.get(name)
        before, after = _amounts(old, name), _amounts(new, name)
        for key in sorted({*before, *after}, key=lambda key: (*key[:2], resource_sort_key(key[2]))):
            if before.get(key) != after.get(key):
                pool, field, resource = key
                file, line = team.shares.get(pool, team).location if team else (None, None)
                yield Difference(
                    "Team", None, name, f"{field}.{resource}", before.get(key), after.get(key), file, line, pool=pool
                )


def pod_changes(old: RulesVersion, new: RulesVersion, was: Member, now: Member) -> Iterator[tuple[str, object, object]]:
    """Yields the name of each field of the pod that teams decide, with its value before and after."""
    yield "team", old.shares.teams.of(was.pod).name, new.shares.teams.of(now.pod).name
    yield "share", old.shares.of(was.pod), new.shares.of(now.pod)
    yield "evictable", old.is_evictable(was), new.is_evictable(now)


def _amounts(version: RulesVersion, name: str) -> dict[tuple[str, str, str], Amount]:
    """Returns the team's amounts, by their pool, their field and their resource."""
    team = version.view.rules.teams.get(name)
    return {
        (pool, field, resource): amount
        for pool, share in (team.shares.items() if team else ())
        for field, amounts in (("guaranteed", share.guaranteed), ("limit", share.limit))
        for resource, amount in version.shares.sizes.for_report(pool, amounts).items()
    }
