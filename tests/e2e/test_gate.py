"""How pods get behind the gate and out again under the policies of `enforce`, on a real control plane."""

import json
from copy import deepcopy

import pytest

from kubectl_pool.core.pods.state import gates_of
from kubectl_pool.model.hold import hold_toleration
from kubectl_pool.model.queue import GATE, RELEASED_ANNOTATION
from tests.builders import REQUIRED, container, expression, node, obj, pod, pool, required, rule, term, workload
from tests.e2e.admin import eventually
from tests.e2e.enforcing import MUTATE, enforcing, installed, needs_mutating_policies, our_objects, try_pod

GPU, OTHER = {"nvidia.com/gpu": "1"}, "example.com/other"
POOLS = pool("a", lendTo=["b"], queue={"resources": [*GPU]}), pool("b"), pool("c", lendTo=[])
PIN = rule(
    "PinPolicy", "p", pods=[{"home": "a"}], target={"pool": "a"}, tolerations=[{"key": "gpu", "operator": "Exists"}]
)
OWN = {"affinity": required(term(expression("zone", "Exists"))), "tolerations": [{"key": "x", "operator": "Exists"}]}
MODES = pytest.mark.parametrize(
    "mode", [pytest.param((), id="validate"), pytest.param(MUTATE, id="mutate", marks=needs_mutating_policies)]
)


def gated(*names):
    return {"schedulingGates": [{"name": name} for name in names]}


def gpu_pod(cluster, name="x", home="a", **fields):
    sent = pod(name, **{"namespace": cluster.namespace, "labels": {"pool": home}, "requests": GPU, **fields})
    del sent["metadata"]["uid"], sent["status"]
    return sent


def user(cluster, name, *, may_admit):
    """The flags to act as someone who may patch pods."""
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "patch"]}]
    rules += [{"apiGroups": ["kubectl-pool"], "resources": ["queues"], "verbs": ["admit"]}] * may_admit
    name = f"{cluster.namespace}-{name}"
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name}
    binding = obj("ClusterRoleBinding", name, roleRef=role, subjects=[{"kind": "User", "name": name}])
    cluster.create(obj("ClusterRole", name, rules=rules), binding)
    eventually(lambda: cluster.kubectl("auth", "can-i", "patch", "pods", "--as", name, check=False).returncode == 0)
    return "--as", name


def patch(cluster, name, body, *flags):
    return cluster.kubectl("patch", "pod", name, "--type=merge", "-p", json.dumps(body), *flags, check=False)


def release(cluster, waiting, *flags):
    """Lets the pod go as `admit` does, and checks that the server keeps exactly what was sent."""
    spec = deepcopy(cluster.admin.get(waiting)["spec"])
    affinity = spec.get("affinity") or required({})
    for each in affinity["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]:
        each["matchExpressions"] = [*each.get("matchExpressions", ()), expression("pool", "In", "a")]
        each["matchFields"] = [expression("metadata.name", "In", "a1")]
    wanted = {"affinity": affinity, "tolerations": [*spec["tolerations"], hold_toleration("1")]}
    annotations = {RELEASED_ANNOTATION: '{"version":1,"pool":"a","node":"a1","expressions":1}'}
    body = {"metadata": {"annotations": annotations}, "spec": wanted | {"schedulingGates": None}}
    done = patch(cluster, waiting["metadata"]["name"], body, *flags)
    assert (done.returncode, done.stderr) == (0, "")
    del spec["schedulingGates"]
    assert cluster.admin.get(waiting)["spec"] == spec | wanted


@needs_mutating_policies
def test_the_gate_is_added_to_the_pods_that_must_wait(cluster, plugin):
    plugin.rules(*POOLS)
    cases = [
        ({}, [GATE]),
        ({"home": "b"}, [GATE]),
        (gated(OTHER), [OTHER, GATE]),
        (gated(GATE, OTHER), [GATE, OTHER]),
        ({"requests": None, "initContainers": [container("init", GPU, restartPolicy="Always")]}, [GATE]),
        ({"requests": None, "resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]}, [GATE]),
        ({"requests": {"deviceclass.resource.kubernetes.io/gpu": "1"}}, [GATE]),
        ({"requests": {"nvidia.com/gpu": "0e3", "example.com/fpga": "1", "cpu": "1"}}, []),
        ({"home": "c"}, []),
        ({"home": "none"}, []),
        ({"nodeSelector": {"pool": "b"}}, []),
        ({"namespace": "kube-system"}, []),
        ({"owner": workload("DaemonSet", "agent")}, []),
    ]
    with enforcing(cluster, plugin, *MUTATE, "--action=deny"):
        for fields, gates in cases:
            answer = try_pod(cluster.admin, gpu_pod(cluster, **fields))
            assert (answer.said, gates_of(answer.pod)) == ("", gates), fields
        probe = pod("probe", namespace=cluster.namespace, annotations={"kubectl-pool/probe": ""})
        assert "mutates" in try_pod(cluster.admin, probe).said
    with enforcing(cluster, plugin, *MUTATE):
        assert gates_of(try_pod(cluster.admin, probe).pod) == [GATE]


@MODES
def test_a_pod_that_names_its_node_cannot_skip_the_queue(cluster, plugin, mode):
    plugin.rules(*POOLS)
    with enforcing(cluster, plugin, *mode, "--action=deny"):
        assert "nodeName would skip the queue" in try_pod(cluster.admin, gpu_pod(cluster, home="none", node="a1")).said
        assert try_pod(cluster.admin, gpu_pod(cluster, home="none", node="a1", requests=None)).said == ""


def test_without_mutating_the_author_must_write_the_gate(cluster, plugin):
    plugin.rules(*POOLS)
    with enforcing(cluster, plugin, "--action=deny"):
        refused = try_pod(cluster.admin, gpu_pod(cluster, nodeSelector={"pool": "a"}, **gated(OTHER)))
        assert refused.pod is None and f'pool "a"; add schedulingGates: [{{name: {GATE}}}]' in refused.said
        assert try_pod(cluster.admin, gpu_pod(cluster, nodeSelector={"pool": "a"}, **gated(GATE))).said == ""


@needs_mutating_policies
def test_no_pod_is_refused_because_the_mutating_policy_is_missing_or_older(cluster, plugin):
    plugin.rules(pool("a", lendTo=["b"]), *POOLS[1:])
    older = plugin.json("enforce", *MUTATE).items[:2]
    plugin.rules(*POOLS)
    mutating, _, *validating = plugin.json("enforce", *MUTATE, "--action=deny").items
    for others in ([], older):
        with installed(cluster.admin, [*others, *validating], cluster.namespace):
            answer = try_pod(cluster.admin, gpu_pod(cluster))
            assert (answer.said, gates_of(answer.pod)) == ("", [])

    # This stands for a webhook that takes the gate off again.
    removal = "[JSONPatch{op: 'add', path: '/spec/schedulingGates', value: []}]"
    mutating["spec"]["mutations"].append({"patchType": "JSONPatch", "jsonPatch": {"expression": removal}})
    with installed(cluster.admin, [mutating, older[1], *validating], cluster.namespace):
        assert "lacks the scheduling gate" in try_pod(cluster.admin, gpu_pod(cluster)).said


@MODES
def test_only_someone_who_may_admit_removes_the_gate(cluster, plugin, mode):
    plugin.rules(*POOLS, PIN)
    owner, admitter = user(cluster, "owner", may_admit=False), user(cluster, "admitter", may_admit=True)
    fields, removal = {"nodeSelector": {"pool": "a"}, **gated(GATE, OTHER)}, {"spec": {"schedulingGates": None}}
    before = cluster.create(gpu_pod(cluster, "before"))
    with enforcing(cluster, plugin, *mode, "--action=deny"):
        plain = cluster.create(gpu_pod(cluster, "plain", **fields))
        with_terms = cluster.create(gpu_pod(cluster, "terms", **fields, **OWN))
        cluster.create(gpu_pod(cluster, "exempt", priorityClassName="system-node-critical", **fields))
        refused = patch(cluster, "plain", removal, *owner)
        assert refused.returncode and "right to admit queues.kubectl-pool" in refused.stderr
        allowed = [
            (before["metadata"]["name"], {"metadata": {"labels": {"more": "yes"}}}),
            ("plain", {"metadata": {"labels": {"more": "yes"}}}),
            ("plain", {"spec": gated(GATE)}),
            ("exempt", removal),
        ]
        assert [patch(cluster, *each, *owner).stderr for each in allowed] == [""] * 4
        release(cluster, plain, *admitter)
        release(cluster, with_terms, *admitter)
    with enforcing(cluster, plugin, *mode):
        cluster.create(gpu_pod(cluster, "warned", **fields))
        warned = patch(cluster, "warned", removal, *owner)
        assert (warned.returncode, warned.stderr.count("Warning"), "right to admit" in warned.stderr) == (0, 1, True)


@needs_mutating_policies
@pytest.mark.parametrize("flags", [(), ("--server-side", "--force-conflicts")])
@pytest.mark.parametrize("rules", [(*POOLS, PIN), POOLS[:2]], ids=["confined", "only gated"])
def test_a_bare_pod_can_be_applied_again_while_it_waits_and_afterwards(cluster, plugin, flags, rules):
    plugin.rules(*rules)
    manifests = [
        gpu_pod(cluster, "plain"),
        gpu_pod(cluster, "own", **OWN),
        gpu_pod(cluster, "with-gate", **OWN, **gated(GATE)),
    ]

    def apply():
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})
        assert cluster.kubectl("apply", *flags, "-f", "-", stdin=listed).stderr == ""
        return [
            each["spec"] | {"tolerations": sorted(map(str, each["spec"]["tolerations"]))} for each in cluster.pods()
        ]

    with enforcing(cluster, plugin, *MUTATE, "--action=deny"):
        assert apply() == apply()
        for each in cluster.pods():
            assert gates_of(each) == [GATE]
            release(cluster, each)
        released = [each["spec"]["affinity"] for each in cluster.pods()]
        assert [(each["affinity"], "schedulingGates" in each) for each in apply()] == [(a, False) for a in released]


@needs_mutating_policies
def test_hundreds_of_queues_and_the_largest_pods_meet_no_cel_error(cluster, plugin):
    names = [f"p{index}" for index in range(300)]
    plugin.rules(*(pool(name, queue={"resources": [f"example.com/{name}", *GPU]}) for name in names))
    containers = [container(f"c{index}", {"cpu": "1", "memory": "1Gi", **GPU}) for index in range(100)]
    with enforcing(cluster, plugin, *MUTATE, "--action=deny"):
        for terms, requirements in ((0, 0), (1, 1), (8, 8), (500, 16), (2000, 2)):
            others = [expression("pool", "NotIn", f"p{index}") for index in range(requirements)]
            fields = {"affinity": required(*[term(*others)] * terms)} if terms else {}
            answer = try_pod(cluster.admin, gpu_pod(cluster, containers=containers, **fields))
            assert (answer.said, gates_of(answer.pod)) == ("", [GATE]), terms


@needs_mutating_policies
def test_the_installed_policies_gate_a_job_and_the_other_commands_know_it(cluster, plugin, no_policies_left):
    plugin.rules(*POOLS[:2])
    cluster.create(node("a1", {"pool": "a"}, GPU), node("b1", {"pool": "b"}))
    plugin("enforce", "--apply", "--mutate", "--action=deny", "--yes")
    policy = eventually(lambda: (each := our_objects(cluster.admin)["ValidatingAdmissionPolicy"])["status"] and each)
    assert not policy["status"].get("typeChecking")
    cluster.create(workload("Job", "train", 2, labels={"app": "train", "pool": "a"}, requests=GPU))
    cluster.create(workload("Deployment", "idle", 0, labels={"app": "idle", "pool": "a"}, requests=GPU))
    cluster.await_pods("train", 2, lambda each: gates_of(each) == [GATE])
    assert plugin.json("explain", "deploy/idle").column("cause") == ["Fits"]
    assert [code for code in plugin.json("check").column("code") if code != "UnusedMatcher"] == []
