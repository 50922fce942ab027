"""The format of a RuleTest's spec."""

import re
from typing import Any

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.model.reports import Share, Standing
from kubectl_pool.model.rule_tests import ExpectedFields, ExpectedOrder, RuleTest
from kubectl_pool.rulefile.names import check_name, parse_object_name
from kubectl_pool.rulefile.shapes import Choice, ListOf, OrNull, Place, Record, Shape, Text


def _pin_target(text: str) -> str:
    if not re.fullmatch(r"pool/[^,/ ]+|node/[^,/ ]+(,node/[^,/ ]+)*", text):
        raise InvalidValueError(f'"{text}" is neither pool/NAME nor node/NAME,node/NAME')
    return ",".join(sorted(set(text.split(","))))


def _check_pod_name(text: str) -> None:
    if not re.fullmatch(r"[^/ ]+/[^/ ]+", text):
        raise InvalidValueError(f'"{text}" is not NAMESPACE/NAME')


_EXPECTED: dict[str, Shape] = {
    **dict.fromkeys(("home", "team", "pool"), OrNull(Text())),
    "pin": OrNull(Text(convert=_pin_target)),
    "standing": Choice(tuple(Standing)),
    "share": OrNull(Choice(tuple(Share))),
}


def _expectation(fields: dict[str, Any], at: Place) -> ExpectedFields | ExpectedOrder:
    if pods := fields.get("order"):
        if len(fields) > 1 or len(set(pods)) != len(pods) or len(pods) < 2:
            raise InvalidValueError("order needs two or more different pods, and goes with no other field")
        return ExpectedOrder(at.location, pods)
    if not (expected := {name: value for name, value in fields.items() if name in _EXPECTED}):
        raise InvalidValueError(f"expects nothing; give it any of {', '.join(_EXPECTED)}")
    return ExpectedFields(at.location, fields["object"], fields.get("namespace"), fields.get("template"), expected)


_EXPECTATION = Record(
    {
        "object": Text(convert=parse_object_name),
        "namespace": Text(check_name),
        "template": Text(),
        **_EXPECTED,
        "order": ListOf(Text(_check_pod_name), "name two or more pods"),
    },
    _expectation,
    one_of=("object", "order"),
)
RULE_TEST = Record(
    {"given": ListOf(Text(), "name a file"), "expect": ListOf(_EXPECTATION, "give it an expectation")},
    lambda fields, at: RuleTest(at.name, at.document, fields["given"], fields["expect"]),
    required=("given", "expect"),
)
