"""`check` foresees, with the whole fit, which workloads with no home are stranded once pool `a` lends only to `b`."""

import pytest

from tests.builders import REQUIRED, expression, node, obj, pod, pool, required, term, workload
from tests.cli.test_enforcement_review import EMPTY, policies, running

HOSTNAME = "kubernetes.io/hostname"
NODES = node("a1", {"pool": "a", "disk": "fast"}), node("a2", {"pool": "a"}), node("b1", {"pool": "b"})
NONE_OF = [*EMPTY, ("v1", "PersistentVolume"), ("v1", "PersistentVolumeClaim"), ("storage.k8s.io/v1", "CSINode")]


def near(direction, app):
    return {direction: {REQUIRED: [{"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOSTNAME}]}}


def spread_over(hosts, name, **spec):
    owner, *pods = running(name, None, count=len(hosts), **spec)
    for each, host in zip(pods, hosts, strict=True):
        each["spec"]["nodeName"], each["status"]["phase"] = host, "Running"
    return [owner, *pods]


def with_local_volumes(*hosts):
    owner = workload("StatefulSet", "x", len(hosts), spec={"volumeClaimTemplates": [{"metadata": {"name": "data"}}]})
    made = [owner]
    for index, host in enumerate(hosts):
        name, on_host = f"data-x-{index}", required(term(expression(HOSTNAME, "In", host)))["nodeAffinity"][REQUIRED]
        bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}, "status": {"phase": "Bound"}}
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
        made += [
            obj("PersistentVolume", name, spec={"nodeAffinity": {"required": on_host}}),
            obj("PersistentVolumeClaim", name, namespace="default", spec={"volumeName": name}, **bound),
            pod(f"x-{index}", host, labels={"app": "x"}, owner=owner, volumes=volumes),
        ]
    return made


def beside(host):
    anchor = running("anchor", host, host[0], nodeSelector={HOSTNAME: host})
    return [*anchor, *running("x", host, affinity=near("podAffinity", "anchor"))]


APART = {"affinity": near("podAntiAffinity", "x")}
STRANDED_AND_NOT = {
    "a local volume of its second replica": (with_local_volumes("b1", "a1"), with_local_volumes("b1", "b1")),
    "a CronJob with no pods": (
        [workload("CronJob", "x", nodeSelector={"disk": "fast"})],
        [workload("CronJob", "x", nodeSelector={HOSTNAME: "b1"})],
    ),
    "pod affinity": (beside("a1"), beside("b1")),
    "anti-affinity": (spread_over(["b1", "a1"], "x", **APART), spread_over(["a1"], "x", **APART)),
}


@pytest.fixture
def shut_out(plugin):
    plugin.rules(pool("a", lendTo=["b"]), pool("b"))

    def run(*objects):
        items = plugin.json("check", "--fail-on=never", *plugin.saved(*NODES, *objects, empty=NONE_OF)).items
        return [(each["code"], each["name"]) for each in items if "ShutOut" in each["code"] or "Room" in each["code"]]

    return run


@pytest.mark.parametrize(("stranded", "similar"), STRANDED_AND_NOT.values(), ids=STRANDED_AND_NOT)
def test_it_is_named_beforehand_and_is_an_error_afterwards(plugin, shut_out, stranded, similar):
    assert (shut_out(*stranded), shut_out(*similar)) == ([("WouldBeShutOut", "x")], [])
    assert shut_out(*stranded, *policies(plugin, "--mutate")) == [("ShutOut", "x")]


def test_workloads_that_each_fit_the_room_that_is_left_but_not_together_are_both_named(shut_out):
    first, second = (running(name, host, requests={"cpu": "5"}) for name, host in (("x", "a1"), ("y", "a2")))
    assert shut_out(*first) == []
    assert shut_out(*first, *second) == [("WouldBeShutOut", "x"), ("WouldBeShutOut", "y")]


def test_a_pod_that_would_only_wait_for_room_is_not_shut_out(shut_out):
    nightly = workload("CronJob", "x", requests={"cpu": "5"})
    assert shut_out(nightly, *running("busy", "b1", "b", requests={"cpu": "5"})) == [("KeptFromRoom", "x")]


def test_only_those_that_take_what_is_lacking_are_rivals(shut_out):
    large = [each for name, host in (("x", "a1"), ("y", "a2")) for each in running(name, host, requests={"cpu": "5"})]
    assert [name for _, name in shut_out(*running("dns", "a1", requests={"memory": "1Mi"}), *large)] == ["x", "y"]


def test_a_pod_that_only_a_running_job_keeps_out_waits(shut_out):
    nightly = workload("CronJob", "x", affinity=near("podAntiAffinity", "busy"))
    assert shut_out(nightly, *running("busy", "b1", "b", restartPolicy="Never")) == [("KeptFromRoom", "x")]
    assert shut_out(nightly, *running("busy", "b1", "b")) == [("WouldBeShutOut", "x")]


def test_a_rollout_that_could_surge_only_onto_forbidden_nodes_is_named(shut_out):
    def deployment(**spec):
        made = workload("Deployment", "x", requests={"cpu": "5"}, spec=spec)
        return made, pod("x-0", "b1", owner=made, labels={"app": "x"}, requests={"cpu": "5"})

    assert shut_out(*deployment()) == [("KeptFromRoom", "x")]
    assert shut_out(*deployment(strategy={"type": "Recreate"})) == []


def test_a_pod_with_no_controller_has_no_next_pod(shut_out):
    assert shut_out(pod("copy", "a1", nodeSelector={"pool": "a"})) == []
