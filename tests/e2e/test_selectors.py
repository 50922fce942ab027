"""Our selectors against the API server's."""

import random

from kubectl_pool.core import Selector, SelectorError
from tests.builders import obj
from tests.e2e.admin import ApiError

KEYS = ["a", "b", "example.com/c", "in"]
VALUES = ["", "x", "y", "1", "2", "010", "notin"]
FAULTS = ["", "a b", "a in x", "a=x y", "!a=x", "a>x", "a=-x", "-a", "a===x", "a in (x", "a/b/c", "a=" + "x" * 64, "é"]


def random_selector(dice):
    def clause():
        key, space = dice.choice(KEYS), dice.choice(["", " "])
        values = f",{space}".join(dice.sample(VALUES, dice.randint(0, 3)))
        return dice.choice(
            [
                key,
                f"!{space}{key}",
                f"{key}{space}{dice.choice(['=', '==', '!='])}{space}{dice.choice(VALUES)}",
                f"{key}{dice.choice('<>')}{dice.choice(VALUES)}",
                f"{key} {dice.choice(['in', 'notin'])}{space}({values})",
            ]
        )

    return ",".join(dice.choice(FAULTS) if dice.random() < 0.08 else clause() for _ in range(dice.randint(0, 3)))


def test_we_select_and_reject_what_the_server_does(cluster):
    dice = random.Random(1)
    labels = {f"c{i}": {key: dice.choice(VALUES) for key in KEYS if dice.random() < 0.7} for i in range(40)}
    cluster.create(*(obj("Secret", name, labels=each) for name, each in labels.items()))

    def servers_answer(text):
        try:
            return {
                each["metadata"]["name"] for each in cluster.admin.list("Secret", cluster.namespace, labelSelector=text)
            }
        except ApiError:
            return None

    answers = []
    for text in (random_selector(dice) for _ in range(600)):
        answers.append(servers_answer(text))
        try:
            selector = Selector.parse(text)
        except SelectorError:
            assert answers[-1] is None, text
            continue
        assert {name for name, each in labels.items() if selector.matches(each)} == answers[-1], text
        assert servers_answer(str(selector)) == answers[-1], text
    assert answers.count(None) > 50
    assert sum(0 < len(answer or ()) < len(labels) for answer in answers) > 150
