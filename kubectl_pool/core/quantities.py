"""Parses resource quantities, such as 500m or 1.5Gi, without rounding errors."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from kubectl_pool.core.errors import InvalidValueError

_QUANTITY = re.compile(r"([+-]?(?:[0-9]{1,64}\.?[0-9]{0,64}|\.[0-9]{1,64}))(?:[eE]([+-]?[0-9]{1,3})|([A-Za-z]*))")
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50, "Ei": 2**60}
NANO = 10**9


class QuantityError(InvalidValueError):
    """Some text is not a Kubernetes quantity."""


def parse_quantity(quantity: str | int | float) -> Fraction:
    """Returns the value in cores, bytes or units. As in Kubernetes, it is rounded up past nine decimals."""
    return Fraction(nanos(quantity), NANO)


@lru_cache(maxsize=8192, typed=True)
def nanos(quantity: str | int | float) -> int:
    """Returns the value in billionths of its unit, in which every quantity is an integer."""
    parts = _QUANTITY.fullmatch(str(quantity))
    if not parts or not (parts[2] or parts[3] in _DECIMAL or parts[3] in _BINARY):
        raise QuantityError(f'"{quantity}" is not a quantity such as 2, 500m or 1.5Gi')
    number, exponent, suffix = parts.groups()
    scale = _BINARY.get(suffix) or Fraction(10) ** (int(exponent) if exponent else _DECIMAL[suffix])
    magnitude = math.ceil(abs(Fraction(number)) * scale * NANO)
    if suffix in _BINARY:  # Kubernetes caps only these
        magnitude = min(magnitude, (2**63 - 1) * NANO)
    return -magnitude if number.startswith("-") else magnitude
