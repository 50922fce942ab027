"""What each rule says, as plain values in which order and spelling make no difference where they mean nothing.

The digest of an installed admission policy is made of these values, so a change of their wording makes it stale.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from kubectl_pool.core.nodes.new import NewNodes
from kubectl_pool.core.nodes.taints import taint_text, toleration_text
from kubectl_pool.core.objects import Toleration
from kubectl_pool.core.selectors import Selector
from kubectl_pool.model.rules import Location, Matcher, OrderKey, PoolShare, Queue, RuleSet, share_amount_text

_WORD = re.compile(r"[\w./%-]*")

FieldValue = str | int | list[str] | None


class RuleFields(NamedTuple):
    """One rule. A field that was left out has its default, or None."""

    kind: str
    name: str
    location: Location | None
    fields: Mapping[str, FieldValue]


def rule_fields(rules: RuleSet) -> Iterator[RuleFields]:
    """Yields every rule."""
    for pool in rules.pools.values():
        fields: dict[str, FieldValue] = {
            "precedence": pool.precedence,
            "nodes.labelSelector": _selector(pool.nodes) or "all",
            "pods": _matchers(pool.pods),
            "lendTo": None if pool.lend_to is None else sorted(set(pool.lend_to)),
            "borrowFrom": None if pool.borrow_from is None else sorted(set(pool.borrow_from)),
            "reclaim": pool.reclaim,
            "order": pool.order,
            "newNodes": _new_nodes(pool.new_nodes) if pool.new_nodes else None,
            **(_queue(pool.queue) if pool.queue else {}),
        }
        yield RuleFields("Pool", pool.name, pool.location, fields)
    for order in rules.orders.values():
        yield RuleFields("PodOrder", order.name, order.location, {"by": list(map(_order_key, order.keys))})
    for each in rules.pins:
        fields = {
            "pods": _matchers(each.pods),
            "target": each.pin.sorted_target,
            "mode": each.pin.mode,
            "tolerations": sorted(set(map(_toleration, each.pin.tolerations))),
        }
        yield RuleFields("PinPolicy", each.name, each.location, fields)
    for team in rules.teams.values():
        shares = sorted(map(_share, team.shares.values()))
        fields = {"precedence": team.precedence, "pods": _matchers(team.pods), "shares": shares}
        yield RuleFields("Team", team.name, team.location, fields)
    for kind, rule in rules.kinds.declared.items():
        fields = {"pods": rule.pods, "templates": sorted(map(str, rule.templates))}
        yield RuleFields("WorkloadKind", str(kind), None, fields)


def matcher_text(matcher: Matcher) -> str:
    """Returns the matcher on one line, as in "namespaces ml-* and labelSelector team=vision"."""
    parts = {
        "home": matcher.home,
        "namespaces": ",".join(sorted(set(matcher.namespaces))),
        "namespaceSelector": _selector(matcher.namespace_selector),
        "labelSelector": _selector(matcher.label_selector),
        "annotations": _pairs(matcher.annotations),
        "nodeSelector": _pairs(matcher.node_selector),
        "schedulerName": matcher.scheduler_name,
        "workloads": ",".join(sorted(set(map(str, matcher.workloads)))),
        "services": ",".join(sorted(set(matcher.services))),
        "where": matcher.where and matcher.where.text.strip(),
    }
    return " and ".join(f"{name} {value}" for name, value in parts.items() if value) or "all"


def _matchers(matchers: Iterable[Matcher]) -> list[str]:
    return sorted(set(map(matcher_text, matchers)))


def _selector(selector: Selector | None) -> str:
    requirements = selector.requirements if selector else ()
    return ",".join(sorted({str(replace(each, values=tuple(sorted(set(each.values))))) for each in requirements}))


def _pairs(pairs: Mapping[str, object]) -> str:
    """An annotation may hold any text, which is quoted unless it is one plain word."""
    texts = {key: str(value) for key, value in sorted(pairs.items())}
    return ",".join(f"{key}={text if _WORD.fullmatch(text) else json.dumps(text)}" for key, text in texts.items())


def _toleration(toleration: Toleration) -> str:
    seconds = toleration.get("tolerationSeconds")
    return toleration_text(toleration) + ("" if seconds is None else f" for {seconds}s")


def _share(share: PoolShare) -> str:
    parts = [f"pool {share.pool}"]
    for field, amounts in (("guaranteed", share.guaranteed), ("limit", share.limit)):
        texts = {name: share_amount_text(name, amount) for name, amount in amounts.items()}
        parts += [f"{field} {_pairs(texts)}"] if amounts else []
    return " ".join(parts)


def _order_key(key: OrderKey) -> str:
    details = (key.type, f"({','.join(key.values)})" if key.values else None, "descending" if key.descending else None)
    return " ".join([str(key), *filter(None, details)])


def _queue(queue: Queue) -> dict[str, FieldValue]:
    return {
        "queue.resources": list(queue.resources),
        "queue.order": queue.order,
        "queue.halfLife": f"{queue.half_life:.10g}s",
        "queue.maxReservation": f"{queue.max_reservation:.10g}s",
        "queue.topology": ",".join(queue.topology) or None,
    }


def _new_nodes(new: NewNodes) -> str:
    parts = {
        "labels": _pairs(new.labels),
        "taints": ",".join(sorted(map(taint_text, new.taints))),
        "allocatable": _pairs(new.allocatable),
    }
    return " and ".join(f"{name} {value}" for name, value in parts.items() if value) or "any"
