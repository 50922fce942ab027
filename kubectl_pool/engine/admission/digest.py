"""A digest of what the rules say about admission, by which an installed policy is known to be theirs."""

import hashlib

import msgspec

from kubectl_pool.core.workloads.kind import PodRole
from kubectl_pool.core.workloads.table import workload_kind
from kubectl_pool.model.rule_fields import rule_fields
from kubectl_pool.model.rules import RuleSet

_FIELDS_THAT_DO_NOT_COUNT = (
    *("reclaim", "order", "newNodes"),
    *("queue.order", "queue.halfLife", "queue.maxReservation", "queue.topology"),
)


def rules_digest(rules: RuleSet) -> str:
    said = [
        (
            rule.kind,
            rule.name,
            {key: value for key, value in rule.fields.items() if key not in _FIELDS_THAT_DO_NOT_COUNT},
        )
        for rule in rule_fields(rules)
        if rule.kind in ("Pool", "PinPolicy")
    ]
    per_node = [kind for kind in rules.kinds.with_role(PodRole.PER_NODE) if kind in rules.kinds.declared]
    overridden = sorted(kind for kind in rules.kinds.declared if workload_kind(kind).pods is PodRole.PER_NODE)
    return hashlib.sha256(msgspec.json.encode((said, per_node, overridden), order="sorted")).hexdigest()[:16]
