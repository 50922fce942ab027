"""An expression sees every field that it names, however the decoding is pruned."""

import json
import random

import msgspec

from kubectl_pool.cluster.decoding import pruned_type
from kubectl_pool.core.fields import Fields
from kubectl_pool.core.kinds import POD
from kubectl_pool.model.rules import ExpressionError
from kubectl_pool.rulefile.expressions.compiling import compile_expression
from tests.builders import container, pod

CONTAINERS = [container(name, {"cpu": "1"}, env=[{"name": name, "value": "1"}], tty=True) for name in "ab"]
POD_JSON = json.dumps(
    pod("p", "n", labels={"name": "x"}, containers=CONTAINERS, dnsConfig={"options": [{"name": "o"}]})
)
PATHS = [
    "@",
    "spec",
    "spec.containers",
    "spec.containers[0]",
    "spec.dnsConfig",
    "metadata",
    "metadata.labels",
    "status",
]
FIELDS = ["name", "env", "image", "resources", "containers", "options", "phase", "labels", "tty", "@"]
FORMS = [
    *("{a}.{f}", "{a}[].{f}", "{a}[*].{f}", "{a}[0]", "{a}[:1]", "{a}.*", "{a}.*.{f}", "{a}[?{g}].{f}", "{a} | {g}"),
    *("({a} || {b}).{f}", "{a} && {b}", "!({a})", "{a} == {b}", "[{a}, {b}][].{f}", "{a}.{{x: {g}}}", "{a}.[`1`]"),
    *("length({a})", "keys({a})", "map(&{g}, {a})", "not_null({a}, {b}).{f}", "{a}[?`true`].[`1`]", "({a})[0].{f}"),
]


def random_expression(dice, depth):
    if not depth:
        return dice.choice(PATHS)
    inner = {name: random_expression(dice, dice.randrange(depth)) for name in "ab"}
    return dice.choice(FORMS).format(**inner, f=dice.choice(FIELDS[:-1]), g=dice.choice(FIELDS))


def test_pruned_decoding_gives_every_expression_the_same_result():
    dice, whole, telling = random.Random(7), json.loads(POD_JSON), 0
    for _ in range(1500):
        try:
            expression = compile_expression(random_expression(dice, 3))
            expected = expression.search(whole)
        except ExpressionError:
            continue
        pruned = msgspec.json.decode(POD_JSON, type=pruned_type(POD, Fields(whole=expression.reads)))
        assert expression.search(pruned) == expected, expression.text
        telling += bool(expected) and pruned != whole
    assert telling > 200
