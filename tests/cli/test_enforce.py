"""What `enforce` prints and refuses. What a server makes of it is tested in tests/e2e."""

import pytest
import yaml

from tests.builders import pool, rule
from tests.plugin import EXAMPLE

VALIDATING = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]


def pin(name, matcher, **spec):
    return rule("PinPolicy", name, **{"pods": [matcher], "target": {"pool": "a"}, **spec})


def test_by_default_one_policy_warns(plugin):
    _, binding = objects = list(yaml.safe_load_all(plugin("enforce", *EXAMPLE[:2]).out))
    assert [each["kind"] for each in objects] == VALIDATING
    assert binding["spec"]["validationActions"] == ["Warn"]
    assert objects == plugin.json("enforce", *EXAMPLE[:2]).items


@pytest.mark.parametrize(("flags", "version"), [((), "v1"), (("--mutating-api", "v1beta1"), "v1beta1")])
def test_mutating_adds_one_policy_and_its_binding(plugin, flags, version):
    items = plugin.json("enforce", "--mutate", "--action=deny", *flags, *EXAMPLE[:2]).items
    assert [each["kind"] for each in items] == [
        "MutatingAdmissionPolicy",
        "MutatingAdmissionPolicyBinding",
        *VALIDATING,
    ]
    assert [each["apiVersion"].split("/")[1] for each in items] == [version, version, "v1", "v1"]
    assert items[3]["spec"]["validationActions"] == ["Deny"]


def test_the_output_is_the_same_each_time_and_cites_the_rules(plugin):
    runs = []
    for seed in ("1", "2"):
        with plugin.start("enforce", "--mutate", *EXAMPLE[:2], env={"PYTHONHASHSEED": seed}) as process:
            runs.append(process.communicate()[0].decode())
    assert runs[0] == runs[1]
    assert "pools.yaml:12: Pool gpu: namespaces ml-*\n      request.namespace.startsWith('ml-') ? 'gpu' :" in runs[0]


INEXACT = {
    "a Service": ({"services": ["web"]}, "write the Service's selector as a labelSelector"),
    "a CronJob": ({"workloads": ["cronjob/nightly"]}, "give its template a label"),
    "a type that only a cluster knows": ({"workloads": ["widget/w"]}, "use a labelSelector"),
    "a name": ({"where": "metadata.name == 'x'"}, "metadata.generateName"),
    "affinity": ({"where": "spec.affinity.podAffinity"}, "match on a label or on nodeSelector"),
    "what can fail": ({"where": "length(spec.volumes) > `1`"}, "write FIELD || `[]` in its place"),
    "another function": ({"where": "sum(spec.containers[].ports[].containerPort) > `1`"}, "sum() is not translated"),
    "a string and a number": ({"where": "spec.containers[?resources.limits.cpu > `1`]"}, "use to_number()"),
    "all tolerations": ({"where": "spec.tolerations"}, "a pin adds tolerations"),
    "what costs too much": ({"where": f"contains(metadata.annotations.a || '', '{'x' * 400}')"}, "cost limit"),
}


@pytest.mark.parametrize(("matcher", "advice"), INEXACT.values(), ids=INEXACT)
def test_a_matcher_that_admission_cannot_evaluate_is_an_error_with_its_line(plugin, matcher, advice):
    plugin.rules(pool("a", pods=[matcher]), pin("p", matcher))
    result = plugin("enforce", code=2)
    assert result.out == ""
    assert [line.count(advice) for line in result.err.splitlines() if "rules.json:" in line] == [1, 1]


def test_rules_whose_terms_would_pass_the_limits_are_an_error(plugin):
    def nodes(name):
        return {"labelSelector": {"matchLabels": {f"{name}-{key}": "yes" for key in "xy"}}}

    plugin.rules(*(pool(f"p{index}", nodes=nodes(f"p{index}"), lendTo=[]) for index in range(12)))
    assert "select the pools by different values of one label" in plugin("enforce", "--mutate", code=2).err
    plugin.rules(pool("a"), pin("p", {"all": True}, target={"nodes": [f"n{index}" for index in range(65)]}))
    assert "more than 64 nodes" in plugin("enforce", code=2).err


def test_a_pin_that_lending_forbids_is_warned_of(plugin):
    plugin.rules(pool("a", lendTo=[]), pool("b"), pin("p", {"home": "b"}))
    assert "lending allows none of its pods on pool/a" in plugin("enforce").err


def test_a_bad_glob_is_a_usage_error(plugin):
    assert "--exempt-namespace" in plugin("enforce", "--exempt-namespace", "it's", *EXAMPLE[:2], code=2).err


SMALL = "spec.hostNetwork"
WHERES = {
    "small": ([SMALL], [], 0),
    "costly": (["spec.volumes[?name == 'a' || name == 'b']"], [], 1),
    "long": ([" || ".join([SMALL] * 10)], [], 1),
    "of two pools": ([SMALL, SMALL], [], 1),
    "of a pool and a pin": ([SMALL], [SMALL], 1),
}


@pytest.mark.parametrize(("of_pools", "of_pins", "variables"), WHERES.values(), ids=WHERES)
def test_a_where_has_a_variable_unless_it_is_small_and_used_once(plugin, of_pools, of_pins, variables):
    pools = (pool(name, pods=[{"where": each}]) for name, each in zip("ab", of_pools, strict=False))
    plugin.rules(*pools, *(pin("p", {"where": each}) for each in of_pins))
    names = [each["name"] for each in plugin.json("enforce").items[0]["spec"]["variables"]]
    assert sum(name.startswith("where") for name in names) == variables
