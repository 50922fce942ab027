"""Which PinPolicy applies to a workload."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.unknown import UNKNOWN, Answer, all_of, any_of
from kubectl_pool.core.workloads.kind import PodRole
from kubectl_pool.core.workloads.templates import Template
from kubectl_pool.engine.pools.cluster_view import ClusterView, PoolName
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import Matcher, PinPolicy


class PolicyMatches(NamedTuple):
    """The PinPolicies that match a pod, and those of which that can't be told."""

    sure: list[PinPolicy]
    unknown: list[PinPolicy]

    @property
    def possible(self) -> list[PinPolicy]:
        return self.sure + self.unknown

    def chosen(self) -> PinPolicy | Refusal | None:
        """Returns the policy to apply, or None if none matches. All that match, or may, must want the same pin."""
        if not self.possible:
            return None
        for other in self.sure:
            if not other.pin.agrees_with(self.sure[0].pin):
                text = f"{_cited(self.sure[0])} and {_cited(other)} conflict on it; narrow one of them"
                return Refusal(RefusalCode.POLICY_CONFLICT, text)
        for other in self.unknown:
            if not (self.sure and other.pin.agrees_with(self.sure[0].pin)):
                text = f"can't tell whether {_cited(other)} matches it; see the warnings"
                return Refusal(RefusalCode.UNKNOWN_MATCH, text)
        return self.sure[0]


class PinPolicies:
    """Evaluates the PinPolicies of the rules on pods."""

    def __init__(self, view: ClusterView) -> None:
        self._view = view

    def matching(self, pod: Pod) -> PolicyMatches:
        matches = PolicyMatches([], [])
        if not self._view.rules.pins:
            return matches
        home = cache(partial(self._view.home, pod))
        for policy in self._view.rules.pins:
            answer = any_of(self._matches(matcher, pod, home) for matcher in policy.pods)
            if answer is not False:
                (matches.sure if answer is True else matches.unknown).append(policy)
        return matches

    def matches(self, matcher: Matcher, pod: Pod) -> Answer:
        """Whether one matcher of a PinPolicy holds, including its field `home`."""
        return self._matches(matcher, pod, partial(self._view.home, pod))

    def may_reach(self, obj: Workload) -> bool:
        """Whether any policy could match the pods of an object, of which we know only the namespace and the owner."""
        rules = self._view.rules
        pod = Template(obj, (), PodRole.REPLICAS, None).pod({}, obj)

        def may_match(matcher: Matcher) -> bool:
            known = Matcher(
                matcher.location, matcher.namespaces, matcher.namespace_selector, workloads=matcher.workloads
            )
            may_be_at_home = matcher.home is None or any(map(may_match, rules.pools[matcher.home].pods))
            return may_be_at_home and self._view.matching.matches(known, pod) is not False

        return any(map(may_match, rules.pin_matchers()))

    def _matches(self, matcher: Matcher, pod: Pod, home: Callable[[], PoolName]) -> Answer:
        if matcher.home is None:
            return self._view.matching.matches(matcher, pod)
        if home() not in (matcher.home, UNKNOWN):
            return False
        return all_of([UNKNOWN if home() is UNKNOWN else True, self._view.matching.matches(matcher, pod)])


def _cited(policy: PinPolicy) -> str:
    return f'PinPolicy "{policy.name}" ({policy.location})'
