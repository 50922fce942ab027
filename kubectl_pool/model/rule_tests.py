"""RuleTest documents, and what `test` reports of them."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import Struct

from kubectl_pool.model.reports import Item
from kubectl_pool.model.rules import Location, ObjectName


@dataclass(frozen=True)
class ExpectedFields:
    """What a RuleTest expects the rules to make of one pod, workload or node."""

    location: Location
    object: ObjectName
    namespace: str | None
    """None stands for the only namespace that has such an object."""
    template: str | None
    """The path of one of a workload's pod templates. None stands for each of them."""
    fields: Mapping[str, str | None]


@dataclass(frozen=True)
class ExpectedOrder:
    """Some pods, each as `NAMESPACE/NAME`, that a RuleTest expects to be ranked in this order."""

    location: Location
    pods: tuple[str, ...]


@dataclass(frozen=True)
class RuleTest:
    """Some objects, and what the rules are expected to make of them."""

    name: str
    location: Location
    given: tuple[str, ...]
    """The paths of files or folders, relative to the test's own file."""
    expect: tuple[ExpectedFields | ExpectedOrder, ...]


class Failure(Struct, rename="camel"):
    """One expectation that was not met."""

    object: str
    field: str
    expected: str | list[str] | None
    got: str | list[str] | None
    message: str
    """All the other fields, as a sentence."""
    line: int
    """The line of the expectation, in the test's file."""
    rule_file: str | None
    rule_line: int | None
    """With `rule_file`, where the rule stands that decided, if one did."""


class RuleTestItem(Item):
    """One row of the report of `test`."""

    name: str
    passed: bool
    failures: list[Failure]
    file: str
    line: int
