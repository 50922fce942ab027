"""What `check`, `explain` and `reclaim --trespassers` make of admission policies, installed or planned."""

import re
import shlex

import pytest

from tests.builders import expression, node, obj, pod, pool, required, rule, template, term, workload, write_documents
from tests.teams import team

GROUP = "admissionregistration.k8s.io/v1"
POOLS = pool("a", lendTo=[]), pool("b")
PIN = rule("PinPolicy", "p", pods=[{"home": "a"}], target={"pool": "a"})
NODES = node("a1", {"pool": "a"}), node("b1", {"pool": "b"})
EMPTY = [
    *(("apps/v1", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
    *(("batch/v1", kind) for kind in ("Job", "CronJob")),
    *(("v1", kind) for kind in ("ReplicationController", "LimitRange", "Pod")),
    *((GROUP, f"{kind}AdmissionPolicy{end}") for kind in ("Validating", "Mutating") for end in ("", "Binding")),
    ("policy/v1", "PodDisruptionBudget"),
]


def running(name, host, home=None, count=1, *, namespace="default", **spec):
    """A ReplicaSet and its pods."""
    labels = {"app": name, **({"pool": home} if home else {})}
    owner = workload("ReplicaSet", name, count, namespace=namespace, labels=labels, **spec)
    fields = {"namespace": namespace, "labels": labels, "owner": owner}
    return [owner, *(pod(f"{name}-{index}", host, **fields, **spec) for index in range(count))]


def found(plugin, *objects, flags=()):
    items = plugin.json("check", "--fail-on=never", *flags, *plugin.saved(*NODES, *objects, empty=EMPTY)).items
    return [(item["code"], item["name"]) for item in items if item["code"] != "UnusedMatcher"]


def policies(plugin, *flags):
    return plugin.json("enforce", *flags).items


def test_policies_are_stale_only_once_the_rules_say_something_else_about_admission(plugin):
    plugin.rules(*POOLS)
    installed = policies(plugin, "--mutate", "--exempt-namespace=ops")
    plugin.rules(pool("b", reclaim="Never"), POOLS[0], team("x", {"cpu": 1}))
    assert found(plugin, *installed) == []
    plugin.rules(pool("a", lendTo=["b"]), pool("b"))
    assert found(plugin, *installed) == [("EnforcementStale", "kubectl-pool")] * 2
    advice = plugin("check", *plugin.saved(*NODES, *installed, empty=EMPTY), code=1).out
    assert "enforce --apply --mutate" in advice and "--exempt-namespace=ops" in advice


def test_the_command_that_enforces_the_rules_again_repeats_the_flags(plugin):
    plugin.rules(*POOLS)
    saved = plugin.saved(*NODES, *policies(plugin, "--action=deny"), empty=EMPTY)
    plugin.rules(pool("a", lendTo=["b"]), pool("b"))
    advice = plugin("check", *saved, "--rules=rules", "--context=prod", "-o", "wide", code=1).out
    flags = shlex.split(re.search(r"kubectl pool enforce (.*)", advice)[1])
    assert sorted(flags) == ["--action=deny", "--apply", "--context=prod", "--rules=rules"]


@pytest.mark.parametrize("missing", range(4))
def test_a_missing_policy_or_binding_is_found(plugin, missing):
    plugin.rules(*POOLS)
    installed = policies(plugin, "--mutate")
    del installed[missing]
    assert found(plugin, *installed) == [("EnforcementInactive", "kubectl-pool")]


def test_a_missing_pin_is_no_finding_where_pods_are_confined(plugin):
    plugin.rules(*POOLS, PIN)
    objects = running("web", "a1", "a")
    assert ("PinMissing", "web") in found(plugin, *objects, *policies(plugin))
    assert found(plugin, *objects, *policies(plugin, "--mutate")) == []
    assert found(plugin, *objects, *policies(plugin, "--mutate", "--exempt-namespace=d*")) == [("PinMissing", "web")]


def test_explain_judges_a_template_as_it_would_be_admitted(plugin):
    plugin.rules(*POOLS)

    def fits(*installed):
        saved = plugin.saved(*NODES, *running("web", "b1", "b"), *installed, empty=EMPTY)
        return {each["name"]: each["fits"] for each in plugin.json("explain", "rs/web", *saved).items[0]["nodes"]}

    assert fits() == {"a1": True, "b1": True}
    assert fits(*policies(plugin, "--mutate")) == {"a1": False, "b1": True}


def test_an_add_on_that_enforcing_would_shut_out_is_named(plugin):
    plugin.rules(*POOLS)
    add_on = running("operator", "a1", namespace="ops", nodeSelector={"pool": "a"})
    ignoring = ("--ignore=UnclaimedOnClosedPool",)
    assert found(plugin, *add_on, flags=ignoring) == [("WouldBeShutOut", "operator")]
    for action, code in (("warn", "WouldBeShutOut"), ("deny", "ShutOut")):
        installed = policies(plugin, "--mutate", f"--action={action}")
        assert found(plugin, *add_on, *installed, flags=ignoring) == [(code, "operator")]
    assert found(plugin, *add_on, flags=(*ignoring, "--exempt-namespace=ops")) == []
    assert found(plugin, *add_on, flags=(*ignoring, "--no-mutate")) == []


def test_a_share_that_the_teams_pods_could_not_reach_is_named(plugin):
    plugin.rules(*POOLS, team("x", {"cpu": 1}))
    assert found(plugin, *running("web", "b1", namespace="x")) == [("ShareUnreachable", "x")]
    assert found(plugin, *running("web", "a1", "a", namespace="x")) == []


MANIFESTS = {
    "nothing keeps it off the closed pool": ({"labels": {"pool": "b"}}, "WouldBeConfined", "WouldBeRefused"),
    "its nodeSelector confines it": ({"labels": {"pool": "b"}, "nodeSelector": {"pool": "b"}}, None, None),
    "it selects the closed pool": ({"labels": {"pool": "b"}, "nodeSelector": {"pool": "a"}}, *["WouldBeRefused"] * 2),
    "it names its node": ({"labels": {"pool": "b"}, "nodeName": "b1"}, *["WouldBeRefused"] * 2),
    "it has no home": ({}, "WouldBeConfined", None),
    "it may use any node": ({"labels": {"pool": "a"}}, None, None),
    "it is in kube-system": ({"labels": {"pool": "b"}, "namespace": "kube-system"}, None, None),
}


@pytest.mark.parametrize(("fields", "mutating", "validating"), MANIFESTS.values(), ids=MANIFESTS)
def test_manifests_are_judged_with_no_cluster(plugin, fields, mutating, validating):
    plugin.rules(*POOLS)
    objects = [workload("CronJob", "x", **fields), pod("x", **fields), workload("DaemonSet", "x", **fields)]
    write_documents(plugin.folder / "app.json", objects)
    for flag, code in (("--mutate", mutating), ("--no-mutate", validating)):
        items = plugin.json("check", "-f", "app.json", flag, code=int(code == "WouldBeRefused")).items
        assert [(item["code"], item["kind"]) for item in items] == [(code, "CronJob"), (code, "Pod")] * bool(code)


def test_a_manifest_whose_home_needs_the_cluster_is_unknown(plugin):
    plugin.rules(pool("a", lendTo=[], pods=[{"namespaceSelector": {"matchLabels": {"gpu": "yes"}}}]))
    write_documents(plugin.folder / "app.json", [workload("Job", "x")])
    assert plugin.json("check", "-f", "app.json").column("code") == ["Unknown"]
    saved = plugin.saved(obj("Namespace", "default", labels={"gpu": "yes"}))
    assert plugin.json("check", "-f", "app.json", *saved).items == []


def trespassers(plugin, *objects, flags=()):
    result = plugin.json("reclaim", "--trespassers", *flags, *plugin.saved(*NODES, *objects, empty=EMPTY), code=None)
    return sorted(item["code"] or item["outcome"] for item in result.items)


def test_a_trespasser_stays_until_its_replacement_would_keep_away(plugin):
    plugin.rules(*POOLS)
    objects = [*running("web", "a1", "b"), *running("own", "a1", "a")]
    assert trespassers(plugin, *objects) == ["ReplacementWouldTrespass"]
    assert trespassers(plugin, *objects, *policies(plugin)) == ["ReplacementWouldTrespass"]
    assert trespassers(plugin, *objects, *policies(plugin, "--mutate")) == ["Evicted"]
    assert trespassers(plugin, *objects, flags=["b"]) == []
    template(objects[0])["spec"]["nodeSelector"] = {"pool": "b"}
    assert trespassers(plugin, *objects) == ["Evicted"]


def test_a_closed_pool_is_closed_to_a_pod_with_no_home(plugin):
    plugin.rules(*POOLS)
    homeless = [*running("web", "a1"), *running("lent", "b1"), *running("dns", "a1", namespace="kube-system")]
    assert trespassers(plugin, *homeless) == ["ReplacementWouldTrespass"]
    assert trespassers(plugin, *homeless, *policies(plugin, "--mutate")) == ["Evicted"]
    assert trespassers(plugin, *homeless, *policies(plugin, "--mutate", "--exempt-namespace=default")) == []
    assert "no home" in plugin("enforce", "--action=deny").err
    assert "no home" not in plugin("enforce", "--action=deny", "--mutate").err


def test_trespassers_have_the_usual_protections(plugin):
    plugin.rules(*POOLS)
    installed, web = policies(plugin, "--mutate"), running("web", "a1", "b", 3)
    assert trespassers(plugin, *web, *installed, flags=["--max-evictions=2"]) == ["Evicted", "Evicted", "EvictionLimit"]
    budget = obj(
        "PodDisruptionBudget", "b", namespace="default", spec={"selector": {}}, status={"disruptionsAllowed": 1}
    )
    assert trespassers(plugin, *web, budget, *installed) == ["DisruptionBudget", "DisruptionBudget", "Evicted"]
    for each in web[1:]:
        each["metadata"]["annotations"] = {"kubectl-pool/gang": "g"}
    assert trespassers(plugin, *web, *installed, flags=["--max-evictions=2"]) == ["EvictionLimit"] * 3
    bare = pod("bare", "a1", labels={"pool": "b"})
    assert trespassers(plugin, bare) != trespassers(plugin, bare, flags=["--allow=bare"]) == ["Evicted"]


def test_a_trespasser_stays_if_its_replacement_could_not_run(plugin):
    plugin.rules(*POOLS)
    web, hopeless = running("web", "a1", "b"), running("web", "a1", "b", nodeSelector={"pool": "a"})
    for objects in (
        [*web, *policies(plugin, "--action=deny")],
        [*hopeless, *policies(plugin, "--mutate", "--action=deny")],
    ):
        assert trespassers(plugin, *objects) == ["ReplacementWouldNotRun"]
        assert trespassers(plugin, *objects, flags=["--allow=bare"]) == ["Evicted"]


def test_a_workload_that_is_down_already_is_still_found(plugin):
    plugin.rules(*POOLS)
    [owner, _] = running("web", None, "b", nodeSelector={"pool": "a"})
    assert found(plugin, owner, *policies(plugin, "--action=deny")) == [("ShutOut", "web")]
    owner, stuck = running("web", None, "b")
    stuck["spec"]["affinity"] = required(term(expression("kubectl-pool/no-node-allowed", "Exists")))
    assert found(plugin, owner, stuck) == [("LeftNoNode", "web")]
    said = " ".join(plugin("explain", "pod/web-0", *plugin.saved(*NODES, owner, stuck, empty=EMPTY)).out.split())
    assert "leave it no node" in said and "delete any pod that waits" in said


def test_what_stale_or_unread_policies_do_is_unknown(plugin):
    def fits(*installed, empty=EMPTY):
        saved = plugin.saved(*NODES, *running("web", "b1", "b"), *installed, empty=empty)
        return [each["fits"] for each in plugin.json("explain", "rs/web", *saved).items[0]["nodes"]]

    plugin.rules(*POOLS)
    installed = policies(plugin, "--mutate", "--action=deny")
    assert fits(*installed[2:]) == [True, True]  # alone, the validating policy refuses no more than both do
    assert fits(*installed[2:], empty=[("v1", "LimitRange")]) == [None, None]
    plugin.rules(*POOLS, pool("c"))
    assert fits(*installed) == [None, None]


def test_pin_and_unpin_know_the_policies(plugin):
    plugin.rules(*POOLS)
    web = workload("Deployment", "web", labels={"pool": "b"})
    saved = plugin.saved(*NODES, web, *policies(plugin, "--mutate", "--action=deny"), empty=EMPTY)
    [item] = plugin.json("pin", "deploy/web", "--to-pool=a", *saved, code=1).items
    assert item["code"] == "AdmissionConflict" and 'lending allows pool "b"' in item["reason"]
    write_documents(plugin.folder / "web.json", [web])
    pinned = plugin("pin", "-f", "web.json", "--to-pool=b").json["items"]
    saved = plugin.saved(*NODES, *pinned, *policies(plugin, "--action=deny"), empty=EMPTY)
    [item] = plugin.json("unpin", "deploy/web", *saved, code=1).items
    assert item["code"] == "AdmissionConflict" and "without the pin, no pod would be admitted" in item["reason"]


def test_a_manifest_is_matched_as_the_server_would_store_it(plugin):
    where = "spec.serviceAccountName == 'default' && spec.containers[?resources.requests.cpu == '500m']"
    plugin.rules(pool("a", lendTo=[], pods=[{"where": where}]))
    write_documents(
        plugin.folder / "app.json", [workload("Job", "x", requests={"cpu": 0.5}, nodeSelector={"pool": "a"})]
    )
    assert plugin.json("check", "-f", "app.json").items == []
    plugin.rules(pool("a", lendTo=[], pods=[{"services": ["web"], "namespaces": ["other"]}]))
    result = plugin("check", "-f", "app.json", "-o", "github", code=1)
    assert result.out.startswith("::error file=app.json,") and "enforce would not compile" in result.err
