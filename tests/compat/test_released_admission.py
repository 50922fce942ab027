"""The annotations that version 1 of the admission policies left on themselves and on a pod. Never edit the samples."""

from pathlib import Path

import yaml

from kubectl_pool.core.node_affinity import required_terms
from kubectl_pool.engine.pin_spec.admission_additions import spec_before_admission
from tests.builders import expression, pool, term

FOLDER = Path(__file__).parent / "admission-v1"
FLAGS = "--rules", FOLDER / "rules.yaml", "--snapshot", FOLDER / "cluster.yaml"


def test_the_policies_are_still_known_to_be_those_of_their_rules(plugin):
    codes = plugin.json("check", "--fail-on=never", *FLAGS).column("code")
    assert [code for code in codes if code.startswith("Enforcement")] == []
    plugin.rules(pool("gpu"))
    stale = plugin.json("check", "--ignore=Unreadable", *FLAGS[2:], code=1).items[0]
    assert stale["code"] == "EnforcementStale" and "--exempt-namespace=ops-*" in stale["message"]


def test_what_was_added_to_a_pod_is_still_told_from_its_own():
    *_, admitted = yaml.safe_load_all((FOLDER / "cluster.yaml").read_text())
    own = spec_before_admission(admitted)
    assert required_terms(own["affinity"]) == [term(expression("zone", "Exists"))]
    assert [each["key"] for each in own["tolerations"]] == [each["key"] for each in admitted["spec"]["tolerations"][:2]]


def test_its_rule_test_still_passes(plugin):
    assert plugin.json("test", *FLAGS[:2]).column("passed") == [True]
