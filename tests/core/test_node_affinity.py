from copy import deepcopy

import pytest

from kubectl_pool.core import AffinityConflictError, node_name_of, with_node_name
from tests.builders import PREFERRED, expression, name_term, required, term

ZONE = term(expression("zone", "In", "a"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, [name_term("n")]),
        ({"nodeAffinity": {}}, [name_term("n")]),
        (required(ZONE, name_term("old")), [ZONE | name_term("n"), name_term("n")]),
        (required({}, ZONE), [{}, ZONE | name_term("n")]),
        (
            required(name_term("x", "NotIn")),
            [{"matchFields": name_term("x", "NotIn")["matchFields"] + name_term("n")["matchFields"]}],
        ),
    ],
)
def test_every_term_comes_to_demand_the_node(before, after):
    untouched = deepcopy(before)
    assert with_node_name(before, "n") == required(*after)
    assert node_name_of(required(*after)) == "n"
    assert before == untouched


def test_all_else_is_kept():
    result = with_node_name({"podAffinity": {}, "nodeAffinity": {PREFERRED: ["kept"]}}, "n")
    assert (result["podAffinity"], result["nodeAffinity"][PREFERRED]) == ({}, ["kept"])


def test_a_contradiction_is_refused():
    with pytest.raises(AffinityConflictError):
        with_node_name(required(name_term("n", "NotIn")), "n")


@pytest.mark.parametrize(
    "terms", [[], [{}], [ZONE], [name_term("a"), ZONE], [name_term("a"), name_term("b")], [name_term("a", "NotIn")]]
)
def test_no_node_is_read_unless_every_term_demands_it(terms):
    assert node_name_of(required(*terms)) is None
