"""The format of rule files, declared as shapes.

A later release may accept more but never less, so anything whose meaning is in doubt is an error.
"""

import re
from typing import Any

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.kinds import NOT_WORKLOADS, GroupKind
from kubectl_pool.core.nodes.new import NewNodes
from kubectl_pool.core.objects import Json
from kubectl_pool.core.selectors import (
    EVERYTHING,
    SET_OPERATORS,
    Requirement,
    Selector,
    check_label_key,
    check_label_value,
)
from kubectl_pool.core.workloads.kind import PodRole
from kubectl_pool.core.workloads.template_paths import PathPattern
from kubectl_pool.core.workloads.template_search import WorkloadKindRule
from kubectl_pool.model.reports import API_VERSION
from kubectl_pool.model.rules import Matcher, Mode, Pin, PinPolicy, PodOrder, Pool, Reclaim, Team, ValueType
from kubectl_pool.rulefile.expressions.compiling import compile_expression, compile_matcher_expression
from kubectl_pool.rulefile.names import (
    check_document_name,
    check_group,
    check_kind,
    check_name,
    check_namespace_glob,
    parse_object_name,
)
from kubectl_pool.rulefile.order_keys import BUILTINS, check_allocatable_name, check_resource_name, order_key
from kubectl_pool.rulefile.queues import QUEUE
from kubectl_pool.rulefile.rule_tests import RULE_TEST
from kubectl_pool.rulefile.shapes import (
    AlwaysTrue,
    Choice,
    Integer,
    ListOf,
    MapOf,
    Place,
    Quantity,
    Record,
    Reference,
    Shape,
    Text,
)
from kubectl_pool.rulefile.shares import SHARE, shares_by_pool
from kubectl_pool.rulefile.tolerations import EFFECTS, toleration

_SAY_ALL = 'to match everything, say "all: true"'
_KEY = Text(check_label_key)
_ANNOTATION_KEY = Text(lambda key: check_label_key(key.lower()))
_LABELS = MapOf(_KEY, Text(check_label_value), _SAY_ALL)
_POOLS = ListOf(Reference("Pool"), if_empty=None)


def _expression(fields: dict[str, Any], _: Place) -> dict[str, Any]:
    Requirement(fields["key"], fields["operator"], fields.get("values", ())).checked()
    return fields


def _selector(fields: Any, _: Place) -> Selector:
    return Selector.from_structured(fields)


_EXPRESSION = Record(
    {"key": _KEY, "operator": Choice(SET_OPERATORS), "values": ListOf(Text(check_label_value), if_empty=None)},
    _expression,
    required=("key", "operator"),
)
_SELECTOR = Record(
    {"matchLabels": _LABELS, "matchExpressions": ListOf(_EXPRESSION, _SAY_ALL)}, _selector, if_empty=_SAY_ALL
)


def _as_arguments(fields: dict[str, Any]) -> dict[str, Any]:
    """Returns the fields under the names that the model has for them, which also has their defaults."""
    return {re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in fields.items()}


def _matcher(fields: dict[str, Any], at: Place) -> Matcher:
    fields.pop("all", None)  # it sets no condition
    return Matcher(at.location, **_as_arguments(fields))


_MATCHER_FIELDS: dict[str, Shape] = {
    "all": AlwaysTrue(),
    "namespaces": ListOf(Text(check_namespace_glob), _SAY_ALL),
    "namespaceSelector": _SELECTOR,
    "labelSelector": _SELECTOR,
    "annotations": MapOf(_ANNOTATION_KEY, Text(), _SAY_ALL),
    "nodeSelector": _LABELS,
    "schedulerName": Text(check_name),
    "workloads": ListOf(Text(convert=parse_object_name), _SAY_ALL),
    "services": ListOf(Text(check_name), _SAY_ALL),
    "where": Text(convert=compile_matcher_expression),
}


_MATCHERS_WITH_HOME = ListOf(
    Record(_MATCHER_FIELDS | {"home": Reference("Pool")}, _matcher, if_empty=_SAY_ALL), _SAY_ALL
)

_TAINT = Record({"key": _KEY, "value": Text(check_label_value), "effect": Choice(EFFECTS)}, required=("key", "effect"))
_NEW_NODES = Record(
    {
        "labels": MapOf(_KEY, Text(check_label_value), "give it a label, or leave it out"),
        "taints": ListOf(_TAINT, if_empty=None),
        "allocatable": MapOf(Text(check_allocatable_name), Quantity(), "give it a resource, or leave it out"),
    }
)


def _new_nodes(fields: dict[str, Any], selector: Selector, at: Place) -> NewNodes:
    """A new node of the pool matches the pool's selector, so `labels` need not repeat that, but may not deny it."""
    labels = fields.get("labels", {})
    for requirement in selector.requirements:
        if requirement.key in labels and not requirement.matches(labels):
            raise InvalidValueError(f"newNodes.labels do not match the pool's own selector, which needs {requirement}")
    taints, allocatable = fields.get("taints", ()), fields.get("allocatable", {})
    return NewNodes(f"newNodes ({at.document})", labels, selector.requirements, taints, allocatable)


def _pool(fields: dict[str, Any], at: Place) -> Pool:
    if "newNodes" in fields:
        fields["newNodes"] = _new_nodes(fields["newNodes"], fields["nodes"], at)
    return Pool(at.name, at.document, **_as_arguments(fields))


_POOL = Record(
    {
        "precedence": Integer(),
        "nodes": Record(
            {"labelSelector": _SELECTOR, "all": AlwaysTrue()},
            lambda fields, _: fields.get("labelSelector", EVERYTHING),
            one_of=("labelSelector", "all"),
            if_empty=_SAY_ALL,
        ),
        "pods": ListOf(Record(_MATCHER_FIELDS, _matcher, if_empty=_SAY_ALL), if_empty=None),
        "lendTo": _POOLS,
        "borrowFrom": _POOLS,
        "reclaim": Choice(tuple(Reclaim)),
        "order": Reference("PodOrder"),
        "newNodes": _NEW_NODES,
        "queue": QUEUE,
    },
    _pool,
    required=("nodes",),
)

_ORDER_KEY = Record(
    {
        "builtin": Choice(tuple(BUILTINS)),
        "label": _KEY,
        "annotation": _ANNOTATION_KEY,
        "request": Text(check_resource_name),
        "expression": Text(convert=compile_expression),
        "values": ListOf(Text()),
        "direction": Choice(("Ascending", "Descending")),
        "type": Choice(tuple(ValueType)),
    },
    lambda fields, _: order_key(fields),
    one_of=("builtin", "label", "annotation", "request", "expression"),
)
_POD_ORDER = Record(
    {"by": ListOf(_ORDER_KEY, "give it a key")},
    lambda fields, at: PodOrder(at.name, at.document, fields["by"]),
    required=("by",),
)

_TOLERATION = Record(
    {
        "key": Text(),
        "operator": Choice(("Equal", "Exists")),
        "value": Text(),
        "effect": Choice(EFFECTS),
        "tolerationSeconds": Integer(),
    },
    lambda fields, _: toleration(fields),
)


def _pin_policy(fields: dict[str, Any], at: Place) -> PinPolicy:
    pods, target = fields.pop("pods"), fields.pop("target")
    return PinPolicy(at.name, at.document, pods, Pin(**target, **fields))


_PIN_POLICY = Record(
    {
        "pods": _MATCHERS_WITH_HOME,
        "target": Record(
            {"pool": Reference("Pool"), "nodes": ListOf(Text(check_name), "name a node")}, one_of=("pool", "nodes")
        ),
        "mode": Choice(tuple(Mode)),
        "tolerations": ListOf(_TOLERATION, if_empty=None),
    },
    _pin_policy,
    required=("pods", "target"),
)

_TEAM = Record(
    {"precedence": Integer(), "pods": _MATCHERS_WITH_HOME, "shares": ListOf(SHARE, if_empty=None)},
    lambda fields, at: Team(
        at.name, at.document, fields.get("precedence", 0), fields["pods"], shares_by_pool(fields.get("shares", ()), at)
    ),
    required=("pods",),
)

_WORKLOAD_KIND = Record(
    {
        "group": Text(check_group),
        "kind": Text(check_kind),
        "templates": ListOf(Text(convert=PathPattern.parse), "give it a path, or leave it out to find them by shape"),
        "pods": Choice(tuple(PodRole)),
    },
    lambda fields, _: _declared_kind(GroupKind(fields["group"], fields["kind"]), fields),
    required=("group", "kind", "pods"),
)


def _is_inside_a_template(pattern: PathPattern) -> bool:
    return pattern.steps[-1] == "containers" or pattern.steps[-2:] == ("template", "spec")


def _declared_kind(kind: GroupKind, fields: dict[str, Any]) -> WorkloadKindRule:
    if kind in NOT_WORKLOADS:
        raise InvalidValueError(f"a {kind.kind} is not a workload")
    for pattern in (templates := fields.get("templates", ())):
        if pattern.steps[0] in ("metadata", "status") or _is_inside_a_template(pattern):
            raise InvalidValueError("templates must name the pod templates themselves, which hold metadata and spec")
    return WorkloadKindRule(kind, fields["pods"], templates)


# Helm and Kustomize add labels, annotations, a namespace and more.
_METADATA = Record({"name": Text(check_document_name)}, required=("name",), allows_others=True)


def _document(spec: Record) -> Record:
    return Record(
        {"apiVersion": Text(), "kind": Text(), "metadata": _METADATA, "spec": spec},
        lambda fields, _: fields["spec"],
        required=("metadata", "spec"),
    )


DOCUMENTS = {
    "Pool": _document(_POOL),
    "PodOrder": _document(_POD_ORDER),
    "PinPolicy": _document(_PIN_POLICY),
    "Team": _document(_TEAM),
    "WorkloadKind": _document(_WORKLOAD_KIND),
    "RuleTest": _document(RULE_TEST),
}


def json_schema() -> Json:
    """Returns a schema for one document. It checks structure, but not references, names or expressions."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "kubectl pool rule",
        "type": "object",
        "required": ["apiVersion", "kind"],
        "properties": {"apiVersion": {"const": API_VERSION}, "kind": {"enum": list(DOCUMENTS)}},
        "allOf": [
            {"if": {"required": ["kind"], "properties": {"kind": {"const": kind}}}, "then": shape.schema()}
            for kind, shape in DOCUMENTS.items()
        ],
    }
