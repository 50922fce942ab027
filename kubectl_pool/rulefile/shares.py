"""Reads the `shares` of a Team."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from ruamel.yaml.nodes import Node

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.objects import Json, ResourceList
from kubectl_pool.core.pods.requests import scheduler_units
from kubectl_pool.core.quantities import NANO, nanos
from kubectl_pool.model.rules import Percentage, PoolShare, ShareAmount
from kubectl_pool.rulefile.order_keys import check_allocatable_name
from kubectl_pool.rulefile.parsing import type_of
from kubectl_pool.rulefile.problems import Problem
from kubectl_pool.rulefile.shapes import MapOf, Place, Quantity, Record, Reference, Shape, Text

_PERCENTAGE = re.compile(r"[0-9]{1,3}(\.[0-9]{1,6})?%")


class _Amount(Shape):
    """A quantity, which is returned as it was written, or a percentage such as 25%."""

    def _read(self, node: Node, at: Place) -> Any:
        if type_of(node) != "str" or "%" not in node.value:
            return Quantity().read(node, at)
        if not _PERCENTAGE.fullmatch(node.value) or Fraction(node.value[:-1]) > 100:
            raise InvalidValueError(f'"{node.value}" is not a percentage from 0% to 100%, such as 25% or 12.5%')
        return Percentage(Fraction(node.value[:-1]))

    def schema(self) -> Json:
        return Quantity().schema() | {"description": "A quantity, or a percentage of the pool such as 25%"}


def _in_scheduler_units(amounts: Mapping[str, str | Percentage]) -> dict[str, ShareAmount]:
    quantities: ResourceList = {name: amount for name, amount in amounts.items() if isinstance(amount, str)}
    for name, quantity in quantities.items():
        if ("/" in name or name == "pods") and nanos(quantity) % NANO:
            raise InvalidValueError(f"{name} is counted in whole units, so it can't be {quantity}")
    percentages = {name: amount for name, amount in amounts.items() if isinstance(amount, Percentage)}
    return {**scheduler_units(quantities), **percentages}


def _share(fields: dict[str, Any], at: Place) -> PoolShare:
    if "guaranteed" not in fields and "limit" not in fields:
        raise InvalidValueError("needs guaranteed, limit or both")
    guaranteed, limit = (_in_scheduler_units(fields.get(name, {})) for name in ("guaranteed", "limit"))
    return PoolShare(fields["pool"], at.location, guaranteed, limit)


def shares_by_pool(shares: Sequence[PoolShare], at: Place) -> dict[str, PoolShare]:
    """Returns the shares of one team by their pool, and reports each second share of a pool at its own line."""
    by_pool: dict[str, PoolShare] = {}
    for index, share in enumerate(shares):
        if (first := by_pool.setdefault(share.pool, share)) is not share:
            message = (
                f'{at.path}.shares[{index}]: the team has a share of pool "{share.pool}" already, on line '
                f"{first.location.line}; put all its resources in that one"
            )
            at.problems.append(Problem(share.location, message, at.kind, at.name))
    return by_pool


def _check_resource(name: str) -> None:
    if name.startswith(("requests.", "limits.")):
        raise InvalidValueError(f'"{name}" is how a ResourceQuota names a resource; write {name.partition(".")[2]}')
    check_allocatable_name(name)


_AMOUNTS = MapOf(Text(_check_resource), _Amount(), "give it a resource, or leave it out")
SHARE = Record({"pool": Reference("Pool"), "guaranteed": _AMOUNTS, "limit": _AMOUNTS}, _share, required=("pool",))
