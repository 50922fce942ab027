"""Puts the policies and their bindings together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgspec

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Json
from kubectl_pool.core.pods.state import MIRROR_ANNOTATION, SYSTEM_CRITICAL_PRIORITY
from kubectl_pool.core.workloads.kind import PodRole
from kubectl_pool.enforce.caveats import caveats
from kubectl_pool.enforce.cel import LONGEST_EXPRESSION, Variable, literal
from kubectl_pool.enforce.gate import gate_variables
from kubectl_pool.enforce.globs import in_namespaces
from kubectl_pool.enforce.limits import LARGEST_FOR_CLIENT_SIDE_APPLY, LARGEST_POLICY
from kubectl_pool.enforce.matchers import MatcherVariables, controller
from kubectl_pool.enforce.mutation import match_conditions, mutation, mutation_variables
from kubectl_pool.enforce.selectors import selector_variables
from kubectl_pool.enforce.tables import Tables
from kubectl_pool.enforce.validations import IS_NEW_OR_LEAVES_ITS_QUEUE, validation_variables, validations
from kubectl_pool.engine.admission.decisions import pool_label_keys
from kubectl_pool.engine.admission.digest import rules_digest
from kubectl_pool.model.enforcement import (
    ALWAYS_EXEMPT,
    POLICY_NAME,
    SOURCE_ANNOTATION,
    Action,
    EnforceOptions,
    PolicySource,
)
from kubectl_pool.model.rule_fields import matcher_text
from kubectl_pool.model.rules import PinPolicy, Pool, RuleSet
from kubectl_pool.rulefile.problems import Problem, RulesError

LABELS = {"app.kubernetes.io/name": "kubectl-pool-enforce"}
"""The label of every object, by which one command deletes them all."""
_IS_NOT_FROM_KUBECTL_DEBUG = """\
// A copy has the affinity of its original, but not the labels and the owner that gave that pod its home.
// Each other command of kubectl that creates pods has a field manager of its own, or applies.
!object.metadata.?managedFields.optMap(all, size(all) == 1 && all[0].operation == 'Update' &&
  all[0].manager in ['kubectl', 'kubectl.exe', 'kubectl-debug']).orValue(false)"""


@dataclass(frozen=True)
class AdmissionPolicies:
    """The objects to apply, in order, and what their user should know."""

    objects: Sequence[Json]
    source: PolicySource
    warnings: Sequence[str]
    size_warning: str | None
    """This matters only to a user who applies the objects with kubectl."""


def compile_policies(
    rules: RuleSet,
    options: EnforceOptions,
    action: Action,
    mutating_api: str,
    resolve: Callable[[str], GroupKind | None],
) -> AdmissionPolicies:
    """Raises RulesError, with every rule that admission can't evaluate exactly. `resolve` gives a type name's kind."""
    matchers, tables = MatcherVariables(rules, resolve), Tables(rules, mutate=options.mutate)
    if problems := [*matchers.problems, *tables.problems]:
        raise RulesError(problems)
    label_keys = pool_label_keys(rules)
    variables = [*matchers.variables, *tables.for_validating(), *selector_variables(label_keys)]
    if gates := bool(rules.queues):
        variables += gate_variables(rules, label_keys, mutate=options.mutate)
    source = PolicySource(version=2, rules=rules_digest(rules), options=options)
    exemptions = list(_exemptions(rules, options))
    objects = []
    if options.mutate:
        more = [
            *tables.for_mutating(),
            *mutation_variables(source.fingerprint, tables.most_terms, tables.most_names, gates=gates),
        ]
        spec = {
            # If it fails, the pod goes on as it is, as if this policy were not installed.
            **_spec("Ignore", ["CREATE", "UPDATE"], [*match_conditions(gates=gates), *exemptions], [*variables, *more]),
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": mutation(gates=gates)}}],
        }
        objects.append(_object(kinds.MUTATING_POLICY, mutating_api, spec, source))
        objects.append(_object(kinds.MUTATING_BINDING, mutating_api, {"policyName": POLICY_NAME}))
    operations, conditions = (["CREATE", "UPDATE"], [IS_NEW_OR_LEAVES_ITS_QUEUE]) if gates else (["CREATE"], [])
    spec = _spec(
        "Fail", operations, [*conditions, *exemptions], [*variables, *validation_variables(source.fingerprint)]
    )
    spec["validations"] = list(validations(source.fingerprint, mutate=options.mutate, gates=gates))
    objects.append(_object(kinds.VALIDATING_POLICY, "v1", spec, source))
    binding = {"policyName": POLICY_NAME, "validationActions": [action.title()]}
    objects.append(_object(kinds.VALIDATING_BINDING, "v1", binding))
    return AdmissionPolicies(objects, source, list(caveats(rules, options, action)), _checked_size(rules, objects[0]))


def _exemptions(rules: RuleSet, options: EnforceOptions) -> Iterator[Variable]:
    """Yields the conditions of which a pod must meet all for the policies to look at it."""
    if options.exempt_namespaces:
        yield Variable("is-not-in-an-exempt-namespace", f"!({in_namespaces(options.exempt_namespaces)})")
    yield Variable("is-not-system-critical", f"object.spec.?priority.orValue(0) < {SYSTEM_CRITICAL_PRIORITY}")
    yield Variable("is-no-mirror-pod", f"!({literal(MIRROR_ANNOTATION)} in object.metadata.?annotations.orValue({{}}))")
    yield Variable("is-not-made-by-kubectl-debug", _IS_NOT_FROM_KUBECTL_DEBUG)
    per_node = ["/".join(kind) for kind in rules.kinds.with_role(PodRole.PER_NODE)]
    yield Variable("is-no-per-node-pod", f"!({controller('{kind}')}\n  in {literal(per_node)})")


def _spec(
    on_failure: str, operations: list[str], conditions: Iterable[Variable], variables: Iterable[Variable]
) -> Json:
    not_system = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [ALWAYS_EXEMPT]}
    return {
        "failurePolicy": on_failure,
        "matchConstraints": {
            "namespaceSelector": {"matchExpressions": [not_system]},
            "resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": operations, "resources": ["pods"]}
            ],
        },
        "matchConditions": [each._asdict() for each in conditions],
        "variables": [each._asdict() for each in variables],
    }


def _object(kind: GroupKind, version: str, spec: Json, source: PolicySource | None = None) -> Json:
    metadata = {"name": POLICY_NAME, "labels": LABELS} | (
        {"annotations": {SOURCE_ANNOTATION: source.annotation()}} if source else {}
    )
    return {"apiVersion": f"{kind.group}/{version}", "kind": kind.kind, "metadata": metadata, "spec": spec}


def _checked_size(rules: RuleSet, largest: Json) -> str | None:
    """Raises RulesError if the server would not take the policy, and returns a warning if kubectl may not."""
    size = len(msgspec.json.encode(largest))
    longest = max((each["expression"] for each in largest["spec"]["variables"]), key=len)
    if size > LARGEST_POLICY or len(longest) > LONGEST_EXPRESSION:
        with_matchers: list[Pool | PinPolicy] = [*rules.pools.values(), *rules.pins]
        rule = max(with_matchers, key=lambda each: sum(len(matcher_text(matcher)) for matcher in each.pods))
        message = (
            "the policy would pass the API server's size limits; shorten the longest matchers, which this rule has, "
            "and select the pools by different values of one label"
        )
        raise RulesError([Problem(rule.location, message, type(rule).__name__, rule.name)])
    if size > LARGEST_FOR_CLIENT_SIDE_APPLY:
        return "the policy is too large for a plain kubectl apply; use kubectl apply --server-side"
    return None
