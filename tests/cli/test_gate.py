"""What `enforce`, `check` and `explain` say of the gate. What a server does with it is tested in tests/e2e."""

import json

import pytest

from kubectl_pool.core.pods.state import gates_of
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.model.queue import GATE, RELEASED_ANNOTATION
from tests.builders import cluster_view, container, node, obj, pod, pool, workload, write_documents
from tests.cli.test_enforcement_review import EMPTY, policies, running

GPU = {"nvidia.com/gpu": "1"}
GATED = {"schedulingGates": [{"name": GATE}]}
POOLS = pool("a", queue={"resources": [*GPU]}), pool("b", borrowFrom=[])
NODES = node("a1", {"pool": "a"}, GPU), node("b1", {"pool": "b"})
ADD_IT, UNNAME_IT = f"add schedulingGates: [{{name: {GATE}}}]", "replace the nodeName"


def saved(plugin, *objects):
    return plugin.saved(*NODES, *objects, empty=EMPTY)


def shut_out(plugin, *objects, flags=()):
    items = plugin.json("check", "--fail-on=never", *flags, *saved(plugin, *objects)).items
    return [(item["code"], ADD_IT in item["message"]) for item in items if "ShutOut" in item["code"]]


def test_rules_with_no_queue_say_nothing_of_the_gate_and_validate_no_update(plugin):
    plugin.rules(pool("a", lendTo=[]))
    plain = policies(plugin, "--mutate")
    assert "queue" not in json.dumps([each["spec"] for each in plain]).replace(str(plugin.folder), "")
    assert plain[2]["spec"]["matchConstraints"]["resourceRules"][0]["operations"] == ["CREATE"]


CAVEATS = {
    "warning": ([*GPU], (), ["if it lacks the gate"]),
    "mutating and warning": ([*GPU], ("--mutate",), ["if it sets nodeName"]),
    "denying": ([*GPU], ("--action=deny",), []),
    "cpu": (["cpu"], ("--mutate", "--action=deny"), ["the pod that runs admit"]),
    "a class": (["gpu.nvidia.com"], ("--action=deny",), ["any extended resource"]),
}


@pytest.mark.parametrize(("resources", "flags", "warnings"), CAVEATS.values(), ids=CAVEATS)
def test_enforce_warns_where_a_queue_may_surprise(plugin, resources, flags, warnings):
    plugin.rules(pool("a", queue={"resources": resources}))
    lines = plugin("enforce", *flags).err.splitlines()
    assert all(wanted in line for wanted, line in zip(warnings, lines, strict=True))


MANIFESTS = {
    "it asks": ({"requests": GPU}, None, ADD_IT),
    "it has only a limit": ({"containers": [container(resources={"limits": GPU})]}, None, ADD_IT),
    "it has the gate": ({"requests": GPU, **GATED}, None, None),
    "it asks for none": ({"requests": {"nvidia.com/gpu": "0"}}, None, None),
    "it keeps off the pool": ({"requests": GPU, "nodeSelector": {"pool": "b"}}, None, None),
    "it names its node": ({"requests": GPU, "nodeName": "a1"}, UNNAME_IT, UNNAME_IT),
    "it is exempt": ({"requests": GPU, "namespace": "kube-system"}, None, None),
}


@pytest.mark.parametrize(("fields", "mutating", "validating"), MANIFESTS.values(), ids=MANIFESTS)
def test_a_manifest_that_would_skip_the_queue_is_told_what_to_do(plugin, fields, mutating, validating):
    plugin.rules(*POOLS)
    write_documents(plugin.folder / "app.json", [workload("Job", "x", **fields), pod("x", **fields)])
    for flag, advice in (("--mutate", mutating), ("--no-mutate", validating)):
        items = plugin.json("check", "-f", "app.json", flag, code=int(bool(advice))).items
        assert [(item["code"], advice in item["message"]) for item in items] == [("WouldBeRefused", True)] * 2 * bool(
            advice
        )


def test_a_runtime_class_that_was_not_read_may_keep_a_pod_off_the_queue(plugin):
    plugin.rules(*POOLS)
    write_documents(plugin.folder / "app.json", [workload("Job", "x", requests=GPU, runtimeClassName="nvidia")])
    [item] = plugin.json("check", "-f", "app.json", "--no-mutate").items
    assert (item["code"], ADD_IT in item["message"]) == ("Unknown", True)


def test_check_names_a_workload_that_lacks_the_gate(plugin):
    plugin.rules(POOLS[0])
    web, denying = running("web", "a1", "a", requests=GPU), policies(plugin, "--action=deny")
    assert shut_out(plugin, *web, flags=["--no-mutate"]) == [("WouldBeShutOut", True)]
    assert shut_out(plugin, *web, *denying) == [("ShutOut", True)]
    assert shut_out(plugin, *web, *policies(plugin, "--mutate", "--action=deny")) == []
    assert shut_out(plugin, workload("Deployment", "web", requests=GPU, **GATED), *denying) == []


def test_a_pod_that_has_had_its_turn_shows_that_its_operator_writes_the_gate(plugin):
    plugin.rules(POOLS[0])
    owner, denying = (
        obj("Thing", "x", namespace="default", api_version="example.com/v1"),
        policies(plugin, "--action=deny"),
    )
    released = {RELEASED_ANNOTATION: '{"version":1,"pool":"a"}'}
    for annotations, expected in ((None, [("ShutOut", True)]), (released, [])):
        child = pod("x-0", "a1", owner=owner, requests=GPU, annotations=annotations)
        assert shut_out(plugin, owner, child, *denying) == expected


EXPLAINED = {
    "the policy adds it": (("--mutate",), {"requests": GPU}, "Fits"),
    "the template has it": ((), {"requests": GPU, **GATED}, "Fits"),
    "the template has another": ((), {"requests": GPU, "schedulingGates": [{"name": GATE}, {"name": "x"}]}, "Gated"),
    "the template lacks it": ((), {"requests": GPU}, "AdmissionRefused"),
}


@pytest.mark.parametrize(("flags", "fields", "cause"), EXPLAINED.values(), ids=EXPLAINED)
def test_explain_judges_the_next_pod_as_it_is_when_its_turn_comes(plugin, flags, fields, cause):
    plugin.rules(*POOLS)
    objects = workload("Deployment", "web", 0, **fields), *policies(plugin, *flags, "--action=deny")
    [item] = plugin.json("explain", "deploy/web", *saved(plugin, *objects)).items
    assert (item["cause"], ADD_IT in item["verdict"]) == (cause, cause == "AdmissionRefused")


def test_the_admitted_pod_has_the_gate_once_if_the_policy_adds_it(plugin):
    plugin.rules(*POOLS)
    installed = InstalledPolicies(cluster_view(plugin.folder, POOLS, policies(plugin, "--mutate")))
    sent = [
        pod("x", requests=GPU),
        pod("x", requests=GPU, **GATED),
        pod("x"),
        pod("x", requests=GPU, labels={"pool": "b"}),
    ]
    assert [gates_of({"spec": installed.admitted(each).spec}) for each in sent] == [[GATE], [GATE], [], []]
