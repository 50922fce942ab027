"""Which team each pod belongs to."""

from typing import NamedTuple

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import PodId, display_name, pod_id
from kubectl_pool.core.unknown import UNKNOWN, Answer, Unknown, all_of
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.pools.matcher_index import MatcherIndex
from kubectl_pool.engine.pools.matching import want_for_matchers
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.rules import Location, Matcher, RuleSet, Team

TeamName = str | Unknown | None
"""The name of a team, or None for no team."""


def want_for_teams(needs: Needs, rules: RuleSet | None) -> None:
    """Asks for what `Teams` reads, beside what `ClusterView` does."""
    want_for_matchers(needs, rules.team_matchers() if rules else ())


class TeamMatch(NamedTuple):
    """What the Team rules make of one pod."""

    name: TeamName = None
    possible: tuple[Team, ...] = ()
    """Its team or, if that is unknown, each team that it may be in."""
    location: Location | None = None
    """Where the matcher stands that gave it its team."""
    tied: Team | None = None
    """Another team that matches it with equal precedence, and loses by its name."""


_NO_TEAM = TeamMatch()


class Teams:
    """The Team rules applied to the pods of one snapshot."""

    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self.index = MatcherIndex(view.rules.teams.values(), view.matching.lacks_annotation)
        self._by_pod: dict[PodId, TeamMatch] = {}

    def of(self, pod: Pod) -> TeamMatch:
        if not self._view.rules.teams:
            return _NO_TEAM
        if "name" not in pod["metadata"]:  # it is made from a template
            return self._match(pod)
        if (match := self._by_pod.get(key := pod_id(pod))) is None:
            match = self._by_pod[key] = self._match(pod)
        return match

    def are_all_pods_read(self, team: Team) -> bool:
        pods = self._view.snapshot.pods
        return pods.complete or (team.only_namespaces is not None and all(map(pods.covers, team.only_namespaces)))

    def _match(self, pod: Pod) -> TeamMatch:
        possible: list[Team] = []
        winner = location = tied = None
        for team, matcher in self.index.candidates(pod):
            if winner and team.precedence < winner.precedence:
                break
            answer = False if team is winner else self.matches(matcher, pod)
            if winner and answer is True:
                self._warn_of_tie(winner, tied := team, pod)
            elif not winner and answer is not False:
                possible += [] if team in possible else [team]
                winner, location = (team, matcher.location) if answer is True else (None, None)
        if winner and len(possible) == 1:
            return TeamMatch(winner.name, (winner,), location, tied)
        return TeamMatch(UNKNOWN, tuple(possible)) if possible else _NO_TEAM

    def matches(self, matcher: Matcher, pod: Pod) -> Answer:
        answer = self._view.matching.matches(matcher, pod)
        if answer is False or not matcher.home:
            return answer
        home = self._view.home(pod)
        return all_of((answer, UNKNOWN if home is UNKNOWN else home == matcher.home))

    def _warn_of_tie(self, winner: Team, loser: Team, pod: Pod) -> None:
        self._view.warnings.add(
            f'{loser.location}: teams "{winner.name}" and "{loser.name}" tie for pods such as {display_name(pod)}; '
            f'"{winner.name}" wins by its name, until you set a precedence',
            once_for=(winner, loser),
        )
