"""What can be told of matchers without any pod to try them on."""

from fnmatch import fnmatchcase
from typing import Any

from kubectl_pool.core.selectors import Selector
from kubectl_pool.engine.pin_spec.pool_terms import provably_within
from kubectl_pool.model.rules import Matcher, RuleSet


def possible_homes(rules: RuleSet, matcher: Matcher) -> list[str | None]:
    """Returns the homes that a pod which matches may have. It may hold more than really can be, but never fewer."""
    if matcher.home:
        return [matcher.home]
    homes: list[str | None] = []
    for pool in rules.pools.values():
        if any(is_within(matcher, each) for each in pool.pods):
            return [*homes, pool.name]
        if not all(_are_in_different_namespaces(matcher, each) for each in pool.pods):
            homes.append(pool.name)
    return [*homes, None]


def _are_in_different_namespaces(one: Matcher, other: Matcher) -> bool:
    return bool(one.exact_namespaces) and not any(map(other.admits, one.exact_namespaces))


def is_within(inner: Matcher, outer: Matcher) -> bool:
    """Whether every pod that the first matcher matches is sure to match the second."""
    for name, wide in vars(outer).items():
        if wide and name != "location" and not ((narrow := getattr(inner, name)) and _narrower(name, narrow, wide)):
            return False
    return True


def _narrower(name: str, narrow: Any, wide: Any) -> bool:
    if name == "namespaces":
        return all(any(fnmatchcase(each, glob) for glob in wide) for each in narrow)
    if isinstance(wide, Selector):
        return provably_within(narrow, wide)
    if isinstance(wide, dict):
        return bool(wide.items() <= narrow.items())
    return bool(set(narrow) <= set(wide) if isinstance(wide, tuple) else narrow == wide)
