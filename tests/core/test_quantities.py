from fractions import Fraction

import pytest

from kubectl_pool.core import QuantityError, parse_quantity


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.5Gi", 1610612736),
        ("3145728e3", 3145728000),
        ("608u", Fraction(608, 10**6)),
        ("12n", Fraction(12, 10**9)),
        ("3060164198400m", Fraction(30601641984, 10)),
        ("1E", 10**18),
        ("1E3", 1000),
        ("-.5", Fraction(-1, 2)),
        ("5.k", 5000),
        ("1e-12", Fraction(1, 10**9)),
        ("9007199254740993", 2**53 + 1),
        (0.1, Fraction(1, 10)),
    ],
)
def test_quantities_are_exact(text, value):
    assert parse_quantity(text) == value


@pytest.mark.parametrize("text", ["1K", "NaN", "1_0", "", " 1", "1\n", "1ki", "Gi", "1e", "1e999999999", "٣", True])
def test_what_is_no_quantity_is_never_zero(text):
    with pytest.raises(QuantityError):
        parse_quantity(text)
