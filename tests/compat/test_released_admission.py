"""The annotations that each version of the policies left on themselves and on a pod. Never edit the samples."""

from pathlib import Path

import pytest
import yaml

from kubectl_pool.core.pods.node_affinity import required_terms
from kubectl_pool.engine.pin_spec.admission_additions import spec_before_admission
from tests.builders import expression, pool, term


@pytest.fixture(params=[1, 2])
def folder(request):
    return Path(__file__).parent / f"admission-v{request.param}"


def test_the_policies_are_still_known_to_be_those_of_their_rules(plugin, folder):
    saved = "--snapshot", folder / "cluster.yaml"
    codes = plugin.json("check", "--fail-on=never", "--rules", folder / "rules.yaml", *saved).column("code")
    assert [code for code in codes if code.startswith("Enforcement")] == []
    assert ("OldPolicies" in codes) == (folder.name == "admission-v1")
    plugin.rules(pool("gpu"))
    stale = plugin.json("check", "--ignore=Unreadable", *saved, code=1).items[0]
    assert stale["code"] == "EnforcementStale" and "--exempt-namespace=ops-*" in stale["message"]


def test_what_was_added_to_a_pod_is_still_told_from_its_own(folder):
    *_, admitted = yaml.safe_load_all((folder / "cluster.yaml").read_text())
    own = spec_before_admission(admitted)
    assert required_terms(own["affinity"]) == [term(expression("zone", "Exists"))]
    assert [each["key"] for each in own["tolerations"]] == [each["key"] for each in admitted["spec"]["tolerations"][:2]]


def test_its_rule_test_still_passes(plugin, folder):
    assert plugin.json("test", "--rules", folder / "rules.yaml").column("passed") == [True]
