"""Parses resource quantities, such as 500m or 1.5Gi, without rounding errors."""

import math
import re
from decimal import Decimal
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


@lru_cache(maxsize=8192, typed=True)
def canonical(quantity: str | int | float, decimals: int) -> str:
    """Returns the text in which the API server shows a quantity, once it is rounded up to so many decimals."""
    text = quantity.strip() if isinstance(quantity, str) else f"{Decimal(str(quantity)).normalize():f}"
    exact, step = nanos(text), 10 ** (9 - decimals)
    sign, amount = "-" if exact < 0 else "", -(-abs(exact) // step) * step
    number, exponent, suffix = _QUANTITY.findall(text)[0]
    if amount == abs(exact) and _looks_canonical(number, exponent, suffix):
        return text
    if not amount:
        return "0"
    if suffix in _BINARY and amount % NANO == 0 and amount >= 1024 * NANO:
        unit = next((unit for unit, size in reversed(_BINARY.items()) if amount % (size * NANO) == 0), "")
        return f"{sign}{amount // NANO // _BINARY.get(unit, 1)}{unit}"
    unit, power = next((unit, power) for unit, power in reversed(_DECIMAL.items()) if amount % 10 ** (power + 9) == 0)
    return f"{sign}{amount // 10 ** (power + 9)}{f'e{power}' if exponent and power else unit}"


def _looks_canonical(number: str, exponent: str, suffix: str) -> bool:
    """Whether the server keeps the text as it is. Its quick test also lets a few others pass, such as 1.500 and +2."""
    whole, _, fraction = number.lstrip("+-").partition(".")
    digits = (whole.lstrip("0") or "0") + fraction
    if suffix in _BINARY:
        return not fraction and int(digits) % 8 != 0 and int(digits) * _BINARY[suffix] < 10**14
    power = (int(exponent) if exponent else _DECIMAL[suffix]) - len(fraction)
    return len(digits) <= 18 and power >= -9 and power % 3 == 0 and digits[0] != "0" and not digits.endswith("000")
