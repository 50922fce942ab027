"""What a change does to the rules themselves, and to the pools that are open to the pods that wait."""

from collections.abc import Collection, Iterator

from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.engine.fit.empty_nodes import EmptyNodes
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member
from kubectl_pool.engine.pools.ranking import pool_sort_key
from kubectl_pool.model.differences import Difference
from kubectl_pool.model.reports import Standing
from kubectl_pool.model.rule_fields import rule_fields
from kubectl_pool.model.rules import RuleSet


def rule_differences(old: RuleSet, new: RuleSet) -> Iterator[Difference]:
    """Yields each rule that is added or removed, and each field that differs in a rule that stays."""
    had, has = ({(rule.kind, rule.name): rule for rule in rule_fields(each)} for each in (old, new))
    for kind, name in sorted({*had, *has}, key=lambda key: (key[0] != "Pool", key[0], pool_sort_key(key[1]))):
        before, after = had.get((kind, name)), has.get((kind, name))
        file, line = after.location if after and after.location else (None, None)
        if not (before and after):
            yield Difference(kind, None, name, "exists", bool(before), bool(after), file, line)
            continue
        for field in {**after.fields, **before.fields}:
            if (old_value := before.fields.get(field)) != (new_value := after.fields.get(field)):
                yield Difference(kind, None, name, field, old_value, new_value, file, line)


def repaired_rules(
    new: RuleSet, invalid: Collection[tuple[str, str]], unusable: Collection[tuple[str, str]]
) -> Iterator[Difference]:
    """Yields each old rule or file that was invalid and, where what a rule said is unknown, all that it now says."""
    rules = {(rule.kind, rule.name): rule for rule in rule_fields(new)}
    for kind, name in dict.fromkeys([*invalid, *sorted(unusable)]):
        rule, is_unusable = rules.get((kind, name)), (kind, name) in unusable
        file, line = rule.location if rule and rule.location else (None, None)
        if rule is None and is_unusable and kind != "WorkloadKind":
            yield Difference(kind, None, name, "exists", True, False)
        elif (kind, name) in invalid:
            yield Difference(kind, None, name, "valid", False, True, file, line)
        for field, value in rule.fields.items() if rule and is_unusable else ():
            yield Difference(kind, None, name, field, UNKNOWN, value, file, line)


def open_pools(view: ClusterView, nodes: EmptyNodes, waiting: Member) -> list[str] | Unknown:
    """Returns the pools that have a node which could run the pod, and on which it would not trespass."""
    if waiting.home is UNKNOWN or not view.snapshot.nodes.complete:
        return UNKNOWN
    hosts = set(map(view.pool_of_node, nodes.that_could_run(waiting.pod)))
    allowed = (host for host in hosts if view.standing_on(waiting.pod, waiting.home, host) is not Standing.TRESPASSING)
    return [host if isinstance(host, str) else "<nodes in no pool>" for host in sorted(allowed, key=pool_sort_key)]
