"""A digest of what the rules say about admission, by which an installed policy is known to be theirs."""

import hashlib

import msgspec

from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.core.workload_kinds import workload_kind
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.rule_fields import rule_fields

_FIELDS_THAT_DO_NOT_COUNT = ("reclaim", "order", "newNodes")


def rules_digest(policy: Policy) -> str:
    said = [
        (
            rule.kind,
            rule.name,
            {key: value for key, value in rule.fields.items() if key not in _FIELDS_THAT_DO_NOT_COUNT},
        )
        for rule in rule_fields(policy)
        if rule.kind in ("Pool", "PinPolicy")
    ]
    per_node = [kind for kind in policy.kinds.with_role(PodRole.PER_NODE) if kind in policy.kinds.declared]
    overridden = sorted(kind for kind in policy.kinds.declared if workload_kind(kind).pods is PodRole.PER_NODE)
    return hashlib.sha256(msgspec.json.encode((said, per_node, overridden), order="sorted")).hexdigest()[:16]
