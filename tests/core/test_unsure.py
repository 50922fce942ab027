"""An expression that is decided on an object with unsure parts has that result however those parts turn out."""

from collections import Counter
from contextlib import suppress
from itertools import product
from random import Random

from kubectl_pool.core.unsure import PartlyKnown, Unsure, UnsureItems
from kubectl_pool.model.rules import ExpressionError
from kubectl_pool.rulefile.expressions.compiling import compile_matcher_expression

OWN, ADDED = {"name": "a", "tags": ["x"]}, {"name": "t-1", "on": True}
PARTLY_KNOWN = {
    "s": Unsure("s"),
    "p": Unsure("p", True, "a-"),
    "m": {"k": Unsure("m")},
    "l": [OWN, UnsureItems("l", ADDED | {"name": Unsure("l", True, "t-")}, most=1)],
    "o": [UnsureItems("o", ADDED)],
}
OUTCOMES = {
    "s": [None, "", "a", "1"],
    "p": ["a-", "a-1"],
    "m": [None, {"k": "a"}, {"k": "1"}],
    "l": [[OWN], [OWN, ADDED]],
    "o": [None, [ADDED], [ADDED, ADDED]],
}
TEXTS = ["s", "p", "m.k", "m.z", "l[0].name", "l[1].name", "l[-1].name", "o[0].name", "(s || 'a')", "'a'", "'a-1'"]
LISTS = ["l", "o", "l[].name", "o[*].name", "l[?on]", "o[?tags]", "l[?name == 't-1']", "l[].tags[]", "l[1:]", "m.*"]


def condition(draws, depth):
    text, other, items = draws.choice(TEXTS), draws.choice(TEXTS), draws.choice(LISTS)
    anything, sign = draws.choice([text, items, "m"]), draws.choice(["==", "!=", "<", ">="])
    if depth:
        left, right = condition(draws, depth - 1), condition(draws, depth - 1)
        return draws.choice([f"({left} || {right})", f"({left} && {right})", f"!({left})"])
    return draws.choice(
        [
            *(anything, f"({anything}) == `null`", f"{text} == {other}", f"{text} != {other}"),
            *(f"length({items} || `[]`) {sign} `{draws.randint(0, 2)}`", f"to_number({text}) {sign} `1`"),
            *(f"contains({items} || `[]`, {text})", f"starts_with({text}, {draws.choice(TEXTS[-2:])})"),
        ]
    )


def test_a_decided_expression_holds_for_every_outcome():
    draws, seen = Random(0), Counter()
    outcomes = [dict(zip(OUTCOMES, values, strict=True)) for values in product(*OUTCOMES.values())]
    for _ in range(1000):
        expression = compile_matcher_expression(condition(draws, draws.randint(0, 2)))
        try:
            answer = expression.search(PartlyKnown(PARTLY_KNOWN))
        except ExpressionError:
            continue
        seen[answer if isinstance(answer, bool) else "unsure"] += 1
        for outcome in outcomes if isinstance(answer, bool) else ():
            with suppress(ExpressionError):  # `enforce` refuses an expression that can fail
                assert expression.holds(outcome) is answer, (expression.text, outcome)
    assert min(seen[each] for each in (True, False, "unsure")) > 100, seen
