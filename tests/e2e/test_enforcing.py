"""The policies of `enforce` on a real control plane, as an administrator rolls them out."""

import json

import pytest

from kubectl_pool.core.pods.node_affinity import NodeTerms, required_terms
from tests.builders import container, expression, node, pod, pool, required, rule, term, workload
from tests.e2e.admin import eventually
from tests.e2e.control_plane import ControlPlane
from tests.e2e.enforcing import MUTATE, at_work, enforcing, installed, needs_mutating_policies, try_pod
from tests.plugin import Plugin

POOLS = pool("a", lendTo=[]), pool("b")
OF_A, OF_B = {"pool": "a"}, {"pool": "b"}
TOLERATION = {"key": "gpu", "operator": "Exists"}
PIN = rule("PinPolicy", "p", pods=[{"home": "a"}], target={"pool": "a"}, tolerations=[TOLERATION])


@pytest.fixture
def attempt(cluster):
    return lambda **fields: try_pod(cluster.admin, pod("x", **{"namespace": cluster.namespace, **fields}))


def allowed_pools(admitted, names):
    terms = NodeTerms(required_terms(admitted["spec"].get("affinity")))
    return [name for name in names if terms.match({"pool": name}, "node")]


def test_it_warns_by_default_denies_when_told_and_lets_system_pods_be(cluster, plugin, attempt):
    plugin.rules(*POOLS)
    with enforcing(cluster, plugin):
        answer = attempt(labels=OF_B)
        assert answer.pod and "require pool NotIn (a) in its node affinity" in answer.said
    exempt = cluster.new_namespace("add-on")
    with enforcing(cluster, plugin, "--action=deny", "--exempt-namespace=add-on-*"):
        assert attempt(labels=OF_B).pod is None
        let_be = [
            {"nodeSelector": OF_B},
            {"namespace": "kube-system"},
            {"namespace": exempt},
            {"priorityClassName": "system-cluster-critical"},
            {"owner": workload("DaemonSet", "agent")},
        ]
        assert [attempt(labels=OF_B, **fields).said for fields in let_be] == [""] * 5


@needs_mutating_policies
def test_a_job_is_confined_and_the_other_commands_know_it(cluster, plugin):
    plugin.rules(*POOLS, PIN)
    cluster.create(node("a1", OF_A, taints=[{"key": "gpu", "effect": "NoSchedule"}]), node("b1", OF_B))
    with enforcing(cluster, plugin, *MUTATE, "--action=deny"):
        cluster.create(workload("Job", "train", 2, labels={"app": "train", **OF_A}))
        cluster.create(workload("Deployment", "web", labels={"app": "web", **OF_A}))
        cluster.create(workload("Deployment", "other", labels={"app": "other", **OF_B}))
        cluster.await_on("train", 2, ["a1"])
        cluster.await_on("web", 1, ["a1"])
        cluster.await_on("other", 1, ["b1"])
        result = plugin.json("check")
        assert (result.items, result.json["warnings"]) == ([], [])
        nodes = plugin.json("explain", "deploy/web").items[0]["nodes"]
        assert [each["fits"] for each in nodes] == [True, False]

        reader = cluster.user_with("reader")
        assert "no pod could be tried as a dry run" in plugin("check", *reader).err

        by_addition = {"where": "spec.affinity || spec.tolerations[?key=='gpu']"}
        plugin.rules(*POOLS, PIN, pool("c", precedence=1, pods=[by_addition]))
        assert sorted(plugin.json("list").column("home")) == ["a", "a", "a", "b"]
        assert plugin.json("check", code=1).column("code").count("EnforcementStale") == 2


@needs_mutating_policies
@pytest.mark.parametrize("flags", [(), ("--server-side",)])
def test_a_bare_pod_can_be_applied_again(cluster, plugin, flags):
    plugin.rules(*POOLS, PIN)
    own = {
        "affinity": required(term(expression("zone", "Exists"))),
        "tolerations": [{"key": "x", "operator": "Exists"}],
    }
    manifest = pod("bare", namespace=cluster.namespace, labels=OF_A, **own)
    del manifest["metadata"]["uid"], manifest["status"]
    with enforcing(cluster, plugin, *MUTATE):
        for _ in range(2):
            cluster.kubectl("apply", *flags, "-f", "-", stdin=json.dumps(manifest))
    assert allowed_pools(cluster.pods()[0], "b") == [] and TOLERATION in cluster.pods()[0]["spec"]["tolerations"]


@needs_mutating_policies
def test_text_stays_text_inside_cel(cluster, plugin, attempt):
    text = """it's "x" \\ \n') || true || (' é😀 // {kind}"""
    where = f"metadata.annotations.other == `{json.dumps(text)}`"
    plugin.rules(pool("a", borrowFrom=[], pods=[{"annotations": {"note": text}}, {"where": where}]))
    with enforcing(cluster, plugin, *MUTATE, "--action=deny"):
        for key in ("note", "other"):
            assert allowed_pools(attempt(annotations={key: text}).pod, "ab") == ["a"]
            assert "affinity" not in attempt(annotations={key: text[1:]}).pod["spec"]


@needs_mutating_policies
def test_hundreds_of_closed_pools_and_the_largest_pods_meet_no_cel_error(cluster, plugin, attempt):
    names = [f"p{index}" for index in range(300)]
    by_image = {"where": "spec.containers[?env[?name == 'POOL' && value == 'p0']]"}
    plugin.rules(pool("p0", lendTo=["p1", "p2"], pods=[by_image]), *(pool(name, lendTo=[]) for name in names[1:]))

    def affinity(terms, requirements):
        others = [expression("pool", "NotIn", f"x{index}") for index in range(requirements)]
        return required(*(term(*others[1:], expression("zone", "In", f"z{index}")) for index in range(terms)))

    def pools_of(answer):
        assert answer.said == ""
        terms = NodeTerms(required_terms(answer.pod["spec"]["affinity"]))
        return [name for name in [*names, "open"] if terms.match({"pool": name, "zone": "z0"}, "node")]

    with enforcing(cluster, plugin, *MUTATE, "--action=deny"):
        assert pools_of(attempt()) == ["open"]
        assert pools_of(attempt(labels={"pool": "p1"})) == ["p0", "p1", "open"]
        assert pools_of(attempt(labels={"pool": "p299"}, affinity=affinity(8, 8))) == ["p299", "open"]
        env = [{"name": f"V{index}", "value": "x"} for index in range(4)] + [{"name": "POOL", "value": "p0"}]
        assert pools_of(attempt(containers=[container(f"c{i}", env=env) for i in range(100)])) == ["p0", "open"]
        for size in ((64, 8), (500, 16), (1, 5000), (2000, 2)):
            answer = attempt(labels={"pool": "p5"}, affinity=affinity(*size))
            assert "too many affinity terms" in answer.said or "p7" not in pools_of(answer), size


@needs_mutating_policies
def test_hundreds_of_pools_that_each_have_a_where_meet_no_cel_error(cluster, plugin, attempt):
    by_image = "spec.containers[?starts_with(image, 'example.com/{}/')]"
    names = [f"p{index:03}" for index in range(200)]
    plugin.rules(*(pool(name, lendTo=[], pods=[{"where": by_image.format(name)}]) for name in names))
    containers = [container(f"c{index}", image=f"example.com/{names[-1]}/{'x' * 200}") for index in range(100)]
    with enforcing(cluster, plugin, *MUTATE, "--action=deny"):
        answer = attempt(containers=containers)
    assert answer.said == ""
    terms = NodeTerms(required_terms(answer.pod["spec"]["affinity"]))
    assert [name for name in names if terms.match({"pool": name}, "node")] == names[-1:]


@needs_mutating_policies
def test_the_command_in_the_output_turns_it_all_off(cluster, plugin):
    plugin.rules(*POOLS)
    header = plugin("enforce").out.splitlines()[1]
    with enforcing(cluster, plugin, *MUTATE, "--action=deny"):
        assert cluster.kubectl(*header.partition(": kubectl ")[2].split()).stdout.count(" deleted") == 4
        eventually(lambda: not any(at_work(cluster.admin, cluster.namespace).values()))


@needs_mutating_policies
def test_check_finds_a_mutating_policy_that_the_server_ignores(programs, tmp_path):
    with ControlPlane(tmp_path, bare=True, mutating_gate=False) as plane:
        plugin = Plugin(tmp_path, KUBECONFIG=str(plane.kubeconfig))
        plugin.rules(*POOLS)
        with installed(plane.admin, plugin.json("enforce", *MUTATE).items, idle=["Mutating"]):
            errors = [item for item in plugin.json("check", code=1).items if item["severity"] == "error"]
    assert [(item["code"], item["kind"]) for item in errors] == [("EnforcementInactive", "MutatingAdmissionPolicy")]


@needs_mutating_policies
def test_trespassers_are_cleared_once_they_cannot_come_back(cluster, plugin):
    plugin.rules(*POOLS)
    cluster.create(node("a1", OF_A), workload("Deployment", "web", 2, labels={"app": "web", **OF_B}))
    cluster.await_on("web", 2, ["a1"])
    cluster.create(node("b1", OF_B))
    command = "reclaim", "--trespassers", "--yes", *cluster.user_with("reader", "reclaimer")
    assert plugin.json(*command, code=1).column("code") == ["ReplacementWouldTrespass"] * 2
    with enforcing(cluster, plugin, *MUTATE):
        assert plugin.json(*command, code=1).column("outcome") == ["Refused"] * 2  # nothing proves the policy yet
        cluster.create(pod("confined", labels=OF_B))
        assert plugin.json(*command).column("outcome") == ["Evicted"] * 2
        cluster.await_on("web", 2, ["b1"])
    assert plugin.json(*command).items == []
