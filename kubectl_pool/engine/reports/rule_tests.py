"""Compares what a RuleTest expects with what the rules make of its objects."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods.state import display_name, is_finished, node_of
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.core.workloads.template_paths import path_text
from kubectl_pool.engine.pin.context import PinContext
from kubectl_pool.engine.pin.subjects import as_pod
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member
from kubectl_pool.engine.pools.ranking import deciding_key, rank
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.model.reports import Standing
from kubectl_pool.model.rule_tests import ExpectedFields, ExpectedOrder, Failure, RuleTest, RuleTestItem
from kubectl_pool.model.rules import Location, PinPolicy
from kubectl_pool.text.wording import did_you_mean

_FIELDS_OF_A_WORKLOAD = ("home", "team", "pin")


class _Decided(NamedTuple):
    """What the rules make of one field."""

    value: str | Unknown | None
    why: str
    """The end of a sentence that says which rule decided."""
    rule: Location | None = None


class RuleTester:
    """Checks expectations on one snapshot."""

    def __init__(self, view: ClusterView) -> None:
        self._view, self._rules = view, view.rules
        self._context, self._shares = PinContext(view), Shares(view)

    def item(self, test: RuleTest) -> RuleTestItem:
        failures = [
            failure
            for each in test.expect
            for failure in (self._of_order(each) if isinstance(each, ExpectedOrder) else self._of_object(each))
        ]
        return RuleTestItem(test.name, not failures, failures, *test.location)

    def _of_object(self, expected: ExpectedFields) -> Iterator[Failure]:
        kind = self._view.snapshot.types.get(expected.object.type)
        objects = self._view.snapshot.of(kind).items if kind else ()
        found = [
            each
            for each in objects
            if name_of(each) == expected.object.name
            and (kind == kinds.NODE or expected.namespace in (None, namespace_of(each)))
        ]
        if kind and len(found) == 1:
            yield from self._of_fields(expected, kind, found[0])
        elif found:
            yield _unusable(expected, f"it is in the namespaces {', '.join(map(namespace_of, found))}; name one")
        else:
            where = f' in namespace "{expected.namespace}"' if expected.namespace else ""
            elsewhere = [namespace_of(each) for each in objects if name_of(each) == expected.object.name]
            hint = (
                f', but one in "{elsewhere[0]}"'
                if elsewhere
                else did_you_mean(expected.object.name, map(name_of, objects))
            )
            yield _unusable(expected, f"the given files have no such object{where}{hint}")

    def _of_fields(self, expected: ExpectedFields, kind: GroupKind, obj: Workload) -> Iterator[Failure]:
        possible = {kinds.NODE: ("pool",), kinds.POD: tuple(expected.fields)}.get(kind, _FIELDS_OF_A_WORKLOAD)
        if others := [field for field in expected.fields if field not in possible]:
            yield _unusable(expected, f"a {kind.kind} has no {others[0]}; expect any of {', '.join(possible)}")
        elif kind == kinds.NODE:
            yield from _compared(expected, "", "pool", self._pool_of_node(name_of(obj), expected.fields["pool"]))
        elif pods := self._pods_of(expected, kind, obj):
            for (suffix, pod), field in ((pod, field) for pod in pods for field in expected.fields):
                decided = self._decided(self._view.member(pod), field, expected.fields[field])
                yield from _compared(expected, suffix, field, decided)
        else:
            yield _unusable(expected, f"it has no pod template {expected.template or ''}".rstrip())

    def _pods_of(self, expected: ExpectedFields, kind: GroupKind, obj: Workload) -> list[tuple[str, Pod]]:
        """Returns the pod itself, or the pod of each template that is meant, with the path of that if it is unusual."""
        if kind == kinds.POD:
            return [] if expected.template else [("", as_pod(obj))]
        ownership = self._view.ownership
        return [
            ("" if each.is_usual else f":{path_text(each.path)}", self._context.unpinned_pod(each))
            for each in ownership.templates(ownership.template_holder(obj))
            if expected.template in (None, path_text(each.path), each.key)
        ]

    def _decided(self, member: Member, field: str, wanted: str | None) -> _Decided:
        match field:
            case "pool" if node := node_of(member.pod):
                return self._pool_of_node(node, wanted)
            case "home" | "pool":
                return self._home(member, wanted)
            case "team":
                return self._team(member.pod, wanted)
            case "pin":
                return self._pin(member.pod, wanted)
            case "share":
                return self._share(member)
        return self._standing(member)

    def _pool_of_node(self, node: str, wanted: str | None) -> _Decided:
        if (name := self._view.pool_of_node(node)) is UNKNOWN:
            return _Decided(name, f"because the given files have no node {node}")
        if name:
            return _Decided(name, f'by the selector of Pool "{name}"', self._rules.pools[name].location)
        return self._unmatched("Pool", wanted, "does not select it")

    def _home(self, member: Member, wanted: str | None) -> _Decided:
        if match := next(self._view.matching_pools(member.pod), None):
            verb = "can't be evaluated" if match.answer is UNKNOWN else "matches it first"
            return _Decided(member.home, f'because a matcher of Pool "{match.pool.name}" {verb}', match.location)
        return self._unmatched("Pool", wanted, "has no matcher that matches it")

    def _team(self, pod: Pod, wanted: str | None) -> _Decided:
        if not (match := self._shares.teams.of(pod)).possible:
            return self._unmatched("Team", wanted, "has no matcher that matches it")
        team, verb = match.possible[0], "matches it first" if match.location else "can't be evaluated"
        return _Decided(match.name, f'because a matcher of Team "{team.name}" {verb}', match.location or team.location)

    def _unmatched(self, kind: str, wanted: str | None, how: str) -> _Decided:
        rules = self._rules.pools if kind == "Pool" else self._rules.teams
        if rule := rules.get(wanted or ""):
            return _Decided(None, f'because {kind} "{wanted}" {how}', rule.location)
        return _Decided(None, f'and there is no {kind} "{wanted}"{did_you_mean(wanted or "", rules)}')

    def _pin(self, pod: Pod, wanted: str | None) -> _Decided:
        if self._rules.kinds.is_system(pod):
            return _Decided(None, "because no PinPolicy applies to a pod that runs on each node")
        matches = self._context.policies.matching(pod)
        if isinstance(chosen := matches.chosen(), PinPolicy):
            return _Decided(chosen.pin.sorted_target, f'by PinPolicy "{chosen.name}"', chosen.location)
        if chosen:
            return _Decided(UNKNOWN, f"because {chosen.text}", matches.possible[0].location)
        if rule := next((each for each in self._rules.pins if each.pin.sorted_target == wanted), None):
            return _Decided(None, f'because PinPolicy "{rule.name}" has no matcher that matches it', rule.location)
        return _Decided(None, "because no PinPolicy has that target")

    def _share(self, member: Member) -> _Decided:
        match, value = self._shares.teams.of(member.pod), self._shares.of(member.pod)
        if match.location and (share := match.possible[0].shares.get(str(member.pool))):
            return _Decided(value, f'by the share of Team "{match.name}"', share.location)
        return _Decided(value, "because it is in no known team that has a share of its pool", match.location)

    def _standing(self, member: Member) -> _Decided:
        pools, standing = self._rules.pools, member.standing
        if standing in (Standing.BORROWING, Standing.TRESPASSING):
            home, host = pools[str(member.home)], pools.get(str(member.host)) if member.host else None
            is_home_closed = home.borrow_from is not None and member.host not in home.borrow_from
            rule, field = (home, "borrowFrom") if is_home_closed or not host else (host, "lendTo")
            return _Decided(standing, f'by the {field} of Pool "{rule.name}"', rule.location)
        if standing is Standing.UNKNOWN and member.host is UNKNOWN:
            return self._pool_of_node(node_of(member.pod) or "", None)._replace(value=standing)
        if standing in (Standing.OWN, Standing.UNKNOWN):
            return self._home(member, None)._replace(value=standing)
        causes = {Standing.UNCLAIMED: "no Pool matches it", Standing.WAITING: "it has no nodeName"}
        return _Decided(standing, f"because {causes.get(standing, 'of what kind of pod it is')}")

    def _of_order(self, expected: ExpectedOrder) -> Iterator[Failure]:
        def failure(got: Sequence[str] | None, text: str, rule: Location | None = None) -> Failure:
            found = None if got is None else list(got)
            message = f"order: {text}" + (f" ({rule})" if rule else "")
            return Failure(
                "", "order", list(expected.pods), found, message, expected.location.line, *(rule or (None, None))
            )

        pods = {display_name(pod): pod for pod in self._view.snapshot.pods.items if not is_finished(pod)}
        if missing := next((name for name in expected.pods if name not in pods), None):
            yield failure(None, f"the given files have no unfinished pod {missing}{did_you_mean(missing, pods)}")
            return
        ranking, *others = rank(self._view, (self._view.member(pods[name]) for name in expected.pods), self._shares)
        if others or not ranking.pool:
            places = (f"{display_name(each.members[0].pod)} is in {each.pool or 'none'}" for each in (ranking, *others))
            yield failure(None, f"pods are ranked only within one pool, and {' and '.join(places)}")
        elif (got := [display_name(each.pod) for each in ranking.members]) != list(expected.pods):
            first, second = next(
                pair for pair in pairwise(got) if expected.pods.index(pair[0]) > expected.pods.index(pair[1])
            )
            pool = self._rules.pools[ranking.pool]
            key = deciding_key(self._view, ranking, pods[first], pods[second])
            why = f"because {first} is ahead of {second} by {key}"
            text = f"expected {', '.join(expected.pods)}, got {', '.join(got)}, {why}"
            yield failure(got, text, (self._rules.orders[pool.order] if pool.order else pool).location)


def _compared(expected: ExpectedFields, suffix: str, field: str, decided: _Decided) -> Iterator[Failure]:
    if (wanted := expected.fields[field]) != decided.value:
        name, got = f"{expected.object}{suffix}", "<unknown>" if decided.value is UNKNOWN else decided.value
        rule = f" ({decided.rule})" if decided.rule else ""
        message = f"{name}: expected {field} {wanted or '<none>'}, got {got or '<none>'}, {decided.why}{rule}"
        yield Failure(name, field, wanted, got, message, expected.location.line, *(decided.rule or (None, None)))


def _unusable(expected: ExpectedFields, why: str) -> Failure:
    name = str(expected.object)
    return Failure(name, "object", name, None, f"{name}: {why}", expected.location.line, None, None)
