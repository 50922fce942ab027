"""Amounts of resources as tables show them."""

from collections.abc import Mapping

from kubectl_pool.core.requests import amount_text
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.capacity import Amount
from kubectl_pool.output.formats.table import cell


def amount_cell(resource: str, amount: Amount | None) -> str:
    return cell(amount) if amount is None or amount is UNKNOWN else amount_text(resource, amount)


def amounts_text(amounts: Mapping[str, Amount]) -> str:
    """Returns the amounts that are not zero, as in `cpu=2,memory=4Gi`."""
    return ",".join(f"{name}={amount_cell(name, amount)}" for name, amount in amounts.items() if amount != 0)
