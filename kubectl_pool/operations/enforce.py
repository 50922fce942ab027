"""The command `enforce`."""

from kubectl_pool.cluster.resources import BUILT_IN, WELL_KNOWN, Resource, find_resource, guessed_plural
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.workloads.table import KNOWN_WORKLOADS
from kubectl_pool.enforce.policies import AdmissionPolicies, compile_policies
from kubectl_pool.model.enforcement import Action, EnforceOptions
from kubectl_pool.model.rules import RuleSet


def enforce(
    rules: RuleSet, options: EnforceOptions, action: Action = Action.WARN, mutating_api: str = "v1"
) -> AdmissionPolicies:
    """Compiles the rules, with no cluster. Raises RulesError."""
    others = (Resource(kind, "v1", guessed_plural(kind)) for kind in (*KNOWN_WORKLOADS, *rules.kinds.declared))
    resources = [*BUILT_IN, *WELL_KNOWN, *others]

    def resolve(type_name: str) -> GroupKind | None:
        return found.kind if (found := find_resource(type_name, resources)) else None

    return compile_policies(rules, options, action, mutating_api, resolve)
