"""Seeded properties of pins, judged by a matcher of the tests' own on every possible node."""

import itertools
import random
from copy import deepcopy

import pytest

from kubectl_pool.core import AffinityConflictError
from kubectl_pool.core.workloads.template_search import WorkloadKinds
from kubectl_pool.engine.pin.context import PinContext
from kubectl_pool.engine.pin.decisions import changes_for
from kubectl_pool.engine.pin.edits import patch_for
from kubectl_pool.engine.pin.subjects import Subject
from kubectl_pool.engine.pin.targets import PinTargets
from kubectl_pool.engine.pin_spec.pool_terms import pool_terms
from kubectl_pool.engine.pin_spec.spec import in_force, with_pin, without_pin
from kubectl_pool.model.pin_plan import ObjectChange, Outcome
from kubectl_pool.model.pin_request import PinToTarget, Unpin
from kubectl_pool.model.rules import Mode, Pin
from tests.builders import (
    PREFERRED,
    REQUIRED,
    cluster_view,
    expression,
    name_term,
    node,
    pool,
    required,
    term,
    workload,
)

KEYS, VALUES, NAMES = "abc", ["1", "2"], ["n1", "n2", "n3"]
LABEL_SETS = [
    {key: value for key, value in zip(KEYS, values, strict=True) if value}
    for values in itertools.product([*VALUES, "other", None], repeat=len(KEYS))
]
TOLERATIONS = [{"key": key, "operator": "Exists"} for key in "xyz"]


def holds(expressions, labels):
    def one(each):
        found = labels.get(each["key"]) in each["values"] if "values" in each else each["key"] in labels
        return found == (each["operator"] in ("In", "Exists"))

    return all(map(one, expressions))


def allowed(spec):
    terms = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms")
    return {
        (name, index)
        for name in NAMES
        for index, labels in enumerate(LABEL_SETS)
        if not terms or any(t and holds(itertools.chain(*t.values()), labels | {"metadata.name": name}) for t in terms)
    }


def random_expressions(dice):
    def one():
        operator = dice.choice(["In", "In", "NotIn", "Exists", "DoesNotExist"])
        return expression(dice.choice(KEYS), operator, *dice.sample(VALUES, dice.randint(1, 2) * ("In" in operator)))

    return [one() for _ in range(dice.randint(1, 2))]


def random_pools(dice):
    def nodes():
        return {"all": True} if dice.random() < 0.1 else {"labelSelector": term(*random_expressions(dice))}

    return [pool(f"p{i}", precedence=i, nodes=nodes()) for i in range(4)]


def random_spec(dice):
    def one_term():
        labels, name = term(*random_expressions(dice)), name_term(dice.choice(NAMES), dice.choice(["In", "NotIn"]))
        return dice.choice([{}, labels, labels, labels, name, labels | name])

    preferring = {"nodeAffinity": {PREFERRED: [{"weight": 100, "preference": one_term()}]}}
    demanding = required(*(one_term() for _ in range(dice.randint(1, 3))))
    affinity = dice.choice([None, {}, {"nodeAffinity": {}}, {"podAffinity": {}}, preferring, *[demanding] * 4])
    fields = {"affinity": affinity, "tolerations": dice.choice([None, [], TOLERATIONS[:2]])}
    return {key: value for key, value in fields.items() if value is not None}


def random_pin(dice):
    target = {"pool": f"p{dice.randrange(4)}"} if dice.random() < 0.6 else {"nodes": dice.sample(NAMES, 2)}
    return Pin(
        **target, mode=dice.choice([Mode.REQUIRED, *Mode]), tolerations=dice.sample(TOLERATIONS, dice.randint(0, 2))
    )


def planned(context, action, current):
    [change] = changes_for(action, Subject(current, WorkloadKinds().templates(current), named=True), context)
    return change


def applied(subject, change):
    result = deepcopy(subject)
    for (*parents, key), value in patch_for(ObjectChange((change,)), WorkloadKinds()).edits:
        parent = result
        for step in parents:
            parent = parent[step]
        if value is None:
            del parent[key]
        else:
            parent[key] = deepcopy(value)
    return result


@pytest.mark.parametrize("seed", range(40))
def test_a_pools_terms_select_exactly_its_nodes_whatever_the_order_of_the_rules(tmp_path, seed):
    dice = random.Random(seed)
    pools = random_pools(dice)
    truth = cluster_view(tmp_path, pools, [node(f"n{i}", labels) for i, labels in enumerate(LABEL_SETS)])
    for each in pools:
        each["spec"]["nodes"].get("labelSelector", {}).get("matchExpressions", []).reverse()
    reordered = cluster_view(tmp_path, pools[::-1], []).rules
    for name, each in truth.rules.pools.items():
        members = {i for i in range(len(LABEL_SETS)) if truth.pool_of_node(f"n{i}") == name}
        if not members:
            assert "can have no node" in pool_terms(truth.rules, each).text
            continue
        terms = pool_terms(truth.rules, each)
        assert {index for _, index in allowed({"affinity": required(*terms)})} == members
        assert pool_terms(reordered, reordered.pools[name]) == terms


@pytest.mark.parametrize("seed", range(30))
def test_a_pin_is_idempotent_never_widens_and_is_undone_exactly(tmp_path, seed):
    dice = random.Random(seed)
    context = PinContext(cluster_view(tmp_path, random_pools(dice), [node("n1")]))
    made = 0
    for _ in range(12):
        original = current = workload("Deployment", "web", **random_spec(dice))
        own = allowed(original["spec"]["template"]["spec"])
        for pin in (random_pin(dice), random_pin(dice)):
            change = planned(context, PinToTarget(pin), current)
            if change.outcome is not Outcome.PINNED:
                continue
            made += 1
            current = applied(current, change)
            target = allowed({"affinity": required(*change.record.terms)}) if pin.mode is Mode.REQUIRED else own
            assert allowed(current["spec"]["template"]["spec"]) == own & target
            assert planned(context, PinToTarget(pin), current).outcome is Outcome.UNCHANGED
        assert applied(current, planned(context, Unpin(), current)) == original
    assert made > 4


@pytest.mark.parametrize("seed", range(30))
def test_unpin_keeps_a_requirement_added_since_and_leaves_an_erased_pin_alone(tmp_path, seed):
    dice = random.Random(seed)
    targets = PinTargets(cluster_view(tmp_path, [pool("p")], [node("n1")]))
    own = {"affinity": required(*(term(*random_expressions(dice)) for _ in range(2)))}
    pinned, record = with_pin(own, targets.record_for(dice.choice([Pin("p"), Pin(nodes=NAMES)]), None))
    assert in_force(pinned, record)

    extra = expression("c", "NotIn", "other")
    edited = deepcopy(pinned)
    for each in edited["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]:
        each["matchExpressions"] = [*each["matchExpressions"], extra]
    assert allowed(without_pin(edited, record)) == allowed(own) & allowed({"affinity": required(term(extra))})

    replaced = {"affinity": required(term(*random_expressions(dice)))}
    assert not in_force(replaced, record)
    assert without_pin(replaced, record) == replaced


@pytest.mark.parametrize("own", [name_term("n2"), name_term("n1", "NotIn")])
def test_a_clash_with_the_users_own_node_name_is_refused(tmp_path, own):
    record = PinTargets(cluster_view(tmp_path, [pool("p")], [])).record_for(Pin(nodes=("n1",)), None)
    with pytest.raises(AffinityConflictError, match='rules out node "n1"'):
        with_pin({"affinity": required(own)}, record)


def test_too_many_terms_are_refused(tmp_path):
    stronger = [
        pool(f"s{i}", precedence=1, nodes={"labelSelector": {"matchLabels": {f"a{i}": "1", f"b{i}": "1"}}})
        for i in range(7)
    ]
    policy = cluster_view(tmp_path, [pool("p"), *stronger[:6]], []).rules
    assert len(pool_terms(policy, policy.pools["p"])) == 64
    policy = cluster_view(tmp_path, [pool("p"), *stronger], []).rules
    assert "more than 64" in pool_terms(policy, policy.pools["p"]).text
