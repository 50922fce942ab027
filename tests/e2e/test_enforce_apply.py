"""Getting the admission policies in and out: in part, with `enforce --apply`, and after the rules have changed."""

import signal
from itertools import combinations, cycle

import pytest

from kubectl_pool.enforce.probe import probe_pod
from tests.builders import PREFERRED, REQUIRED, node, obj, pod, pool, workload
from tests.e2e.admin import eventually
from tests.e2e.cluster import is_unschedulable
from tests.e2e.control_plane import ControlPlane
from tests.e2e.enforcing import MUTATE, enforcing, installed, needs_mutating_policies, our_objects, try_pod
from tests.e2e.reclaiming import await_line
from tests.plugin import Plugin, killed_at_the_end

pytestmark = needs_mutating_policies
POOLS = pool("a", lendTo=[]), pool("b")
OF_A, OF_B = {"pool": "a"}, {"pool": "b"}
APPLY, DENY = ("enforce", "--apply", "--yes"), "--action=deny"
ADMITTED_BY_THE_WHOLE = [{}, {"labels": OF_B}, {"labels": OF_A}, {"labels": OF_B, "nodeSelector": OF_B}]


@pytest.fixture
def attempt(cluster, plugin, no_policies_left):
    plugin.rules(*POOLS)
    return lambda **fields: try_pod(cluster.admin, pod("x", namespace=cluster.namespace, **fields))


def outcomes(result):
    return {item["kind"].replace("AdmissionPolicy", ""): item["outcome"] for item in result.items}


def test_no_part_of_the_printed_policies_refuses_a_pod_that_the_whole_admits(cluster, plugin, attempt):
    *mutating, policy, binding = plugin.json("enforce", *MUTATE, DENY).items
    for size in range(3):
        for part in combinations(mutating, size):
            with installed(cluster.admin, [*part, policy, binding], cluster.namespace, idle=["Mutating"] * (size < 2)):
                assert [attempt(**fields).said for fields in ADMITTED_BY_THE_WHOLE] == [""] * 4
                assert attempt(labels=OF_B, nodeSelector=OF_A).pod is None


def test_nor_does_a_new_validating_policy_beside_an_old_mutating_one(cluster, plugin, attempt):
    plugin.rules(pool("a", lendTo=[]), pool("b", borrowFrom=[]), pool("c"))
    old = plugin.json("enforce", *MUTATE).items[:2]
    plugin.rules(pool("a", lendTo=[]), pool("b", lendTo=[], pods=[]), pool("c", pods=POOLS[1]["spec"]["pods"]))
    with installed(cluster.admin, [*old, *plugin.json("enforce", *MUTATE, DENY).items[2:]], cluster.namespace):
        assert attempt(labels=OF_B).said == ""


def test_a_server_that_ignores_mutating_policies(programs, tmp_path):
    with ControlPlane(tmp_path, bare=True, mutating_gate=False) as plane:
        plugin = Plugin(tmp_path, KUBECONFIG=str(plane.kubeconfig))
        plugin.rules(*POOLS)
        with installed(plane.admin, plugin.json("enforce", *MUTATE, DENY).items, idle=["Mutating"]):
            assert [try_pod(plane.admin, pod("x", **fields)).said for fields in ADMITTED_BY_THE_WHOLE] == [""] * 4
        plugin(*APPLY)
        before = {kind: each["spec"] for kind, each in our_objects(plane.admin).items()}
        result = plugin.json(*APPLY, "--mutate", DENY, code=1)
        assert result.column("code") == ["PolicyIgnored", None, None, None]
        assert "feature gate" in result.items[0]["reason"] and "to Deny" not in result.err
        assert {kind: each["spec"] for kind, each in our_objects(plane.admin).items()} == before


@pytest.mark.unforked
def test_it_installs_changes_and_removes(cluster, plugin, attempt):
    assert set(outcomes(plugin.json(*APPLY, "--mutate", DENY, "--dry-run=server")).values()) == {"Created"}
    assert (plugin("enforce", "--apply", "--mutate", code=2).code, our_objects(cluster.admin)) == (2, {})
    result = plugin.json(*APPLY, "--mutate", DENY, "--exempt-namespace=ops")
    writes = [line for line in result.err.splitlines() if line.startswith("wrote")]
    assert writes[-1].endswith("to Deny") and sum("Deny" in line for line in writes) == 1
    assert "affinity" in attempt(labels=OF_B).pod["spec"] and attempt(labels=OF_B, nodeSelector=OF_A).pod is None
    assert set(outcomes(plugin.json(*APPLY, "--mutate", DENY, "--exempt-namespace=ops")).values()) == {"Unchanged"}
    assert [code for code in plugin.json("check").column("code") if "Enforcement" in code] == []

    result = plugin.json(*APPLY)
    assert outcomes(result) == {
        **dict.fromkeys(["Mutating", "MutatingBinding"], "Deleted"),
        **dict.fromkeys(["Validating", "ValidatingBinding"], "Updated"),
    }
    assert '"ops" are exempt now' in result.err and 'a pod with no home can still run on pool "a"' in result.err
    answer = attempt(labels=OF_B)
    assert "affinity" not in answer.pod["spec"] and "could land on nodes" in answer.said


def test_it_takes_over_what_kubectl_applied_and_names_what_it_shuts_out_before_it_asks(cluster, plugin, attempt):
    cluster.kubectl("apply", "--server-side", "-f", "-", stdin=plugin("enforce", *MUTATE).out)
    cluster.create(node("a1", OF_A), node("b1", OF_B), workload("CronJob", "nightly", nodeSelector=OF_A))
    asked = plugin("enforce", "--apply", "--mutate", DENY, code=2)
    assert f"WouldBeShutOut: cronjob/nightly in {cluster.namespace}" in asked.err and "about 1 workload" in asked.err
    assert list(outcomes(plugin.json(*APPLY, "--mutate", DENY)).values()) == ["Unchanged"] * 3 + ["Updated"]
    assert attempt(nodeSelector=OF_A).pod is None


@pytest.mark.parametrize("fault", ["refusal", "interruption"])
def test_a_step_that_fails_leaves_the_cluster_as_it_was(cluster, plugin, proxy, attempt, fault):
    plugin(*APPLY, "--mutate")
    before = {kind: each["spec"] for kind, each in our_objects(cluster.admin).items()}
    plugin.rules(pool("a", lendTo=["b"]), pool("b"))

    def intercept(request):
        if request.is_write and b"Deny" in request.body:
            return request.reply(403, {"message": "not today"})
        if request.is_write and request.command == "PUT" and next(is_in_conflict):
            return request.reply(409, {"message": "its status was written meanwhile"})
        return fault == "interruption" and "/pods" in request.path and "wrote" in said and request.reply(403, {})

    said, is_in_conflict, proxy.intercept = "", cycle([True, False]), intercept
    with killed_at_the_end(plugin.start(*APPLY, DENY, *proxy.flags)) as process:
        if fault == "interruption":
            said = await_line(process, "wrote")
            process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=60)
    assert (process.returncode, out.count(b"Failed")) == (1 if fault == "refusal" else 130, 1)
    assert {kind: each["spec"] for kind, each in our_objects(cluster.admin).items()} == before


def test_nothing_that_can_do_harm_is_installed_unproved(cluster, plugin, proxy, attempt):
    proxy.intercept = lambda r: r.command == "POST" and "/pods" in r.path and r.reply(403, {"message": "no pods"})
    assert "no pod could be tried" in plugin(*APPLY, DENY, *proxy.flags, code=1).out
    assert our_objects(cluster.admin) == {}
    assert "no pod could be tried" in plugin(*APPLY, *proxy.flags).err
    assert len(our_objects(cluster.admin)) == 2


def test_the_probe_goes_past_a_namespace_whose_quota_refuses_it(cluster, plugin, attempt):
    quota = cluster.create(obj("ResourceQuota", "none", spec={"hard": {"pods": "0"}}))
    eventually(lambda: cluster.admin.get(quota).get("status"))
    assert set(outcomes(plugin.json(*APPLY, "--mutate")).values()) == {"Created"}


def test_a_pod_that_may_use_no_node_is_left_as_it_is_or_refused(cluster, plugin, attempt):
    cluster.create(node("a1", OF_A))
    with enforcing(cluster, plugin, *MUTATE):
        answer = attempt(labels=OF_B, nodeSelector=OF_A, annotations={"kubectl-pool/admitted": "of another pod"})
        assert 'no node: its own nodeSelector or affinity rules out all that its home, pool "b"' in answer.said
        assert ("affinity" in answer.pod["spec"], answer.pod["metadata"].get("annotations")) == (False, None)
    with enforcing(cluster, plugin, *MUTATE, DENY):
        web = cluster.create(workload("ReplicaSet", "web", nodeSelector=OF_A))
        eventually(lambda: "allow this pod no node" in str(cluster.admin.get(web)["status"]))
    cluster.admin.patch(web, spec={"replicas": 2})  # this spares the controller's back-off
    cluster.await_on("web", 2, ["a1"])


def test_the_probe_takes_each_path_of_the_patch(cluster, plugin, attempt):
    sent = probe_pod(cluster.namespace)
    with enforcing(cluster, plugin, *MUTATE):
        admitted = try_pod(cluster.admin, sent).pod

    def sizes(spec):
        required, preferred = map(spec["affinity"]["nodeAffinity"].get, (REQUIRED, PREFERRED))
        [term] = required["nodeSelectorTerms"]
        ours = [each for each in spec["tolerations"] if each["tolerationSeconds"] != 300]
        return [len(each) for each in (term["matchExpressions"], term["matchFields"], preferred, ours)]

    assert (sizes(sent["spec"]), sizes(admitted["spec"])) == ([1] * 4, [2] * 4)


@pytest.mark.parametrize("flags", [MUTATE, ()])
def test_kubectl_debug_can_copy_a_pod_that_the_rules_allow(cluster, plugin, attempt, flags):
    by_namespace = pool("b", borrowFrom=[], pods=[{"namespaces": [cluster.namespace]}])
    plugin.rules(pool("a", lendTo=[], borrowFrom=[], precedence=1), by_namespace)
    cluster.create(node("a1", OF_A), node("b1", OF_B))
    with enforcing(cluster, plugin, *flags, DENY):
        cluster.create(pod("web", labels={"app": "web", **OF_A}, **({} if flags else {"nodeSelector": OF_A})))
        cluster.await_on("web", 1, ["a1"])
        for name, more in (("copy", ()), ("beside", ("--same-node",))):
            cluster.kubectl("debug", "web", f"--copy-to={name}", "--image=busybox", "--profile=general", *more)
        cluster.await_on(None, 3, ["a1"])
        selector = '--overrides={"spec":{"nodeSelector":{"pool":"a"}}}'
        assert "denied" in cluster.kubectl("run", "other", "--image=busybox", selector, check=False).stderr


def test_pods_that_wait_on_the_additions_of_earlier_rules_are_told_so(cluster, plugin, attempt):
    plugin.rules(pool("a", borrowFrom=[]), pool("b"))
    guest = pod("guest", "a1", labels=OF_B, requests={"cpu": "8"})
    cluster.create(node("a1", OF_A), node("b1", OF_B), guest)
    plugin(*APPLY, "--mutate")
    cluster.create(workload("Deployment", "web", 2, labels={"app": "web", **OF_A}, requests={"cpu": "4"}))
    cluster.await_pods("web", 2, is_unschedulable)
    assert plugin.json("explain", "deploy/web").column("cause") == ["NoRoom"]

    plugin.rules(pool("a", borrowFrom=["b"]), pool("b"))
    assert "first enforce the present rules" in plugin.json("explain", "deploy/web").items[0]["verdict"]
    plugin(*APPLY, "--mutate")
    [finding] = [each for each in plugin.json("check").items if each["name"] == "web"]
    assert finding["code"] == "OutdatedAdditions" and "a new pod would fit 1 node" in finding["message"]
    for subject in ("deploy/web", f"pod/{cluster.pods('web')[0]['metadata']['name']}"):
        result = plugin.json("explain", subject)
        assert result.column("cause") == ["OutdatedAdditions"] and "its node affinity" not in result.out
    for _ in range(2):
        command = plugin.json("explain", "deploy/web").items[0]["nextCommand"]
        cluster.kubectl(*command.split()[1:])
        eventually(lambda command=command: all(p["metadata"]["name"] not in command for p in cluster.pods("web")))
    cluster.await_on("web", 2, ["b1"])


def test_the_documented_roles_suffice_to_install_change_and_remove(cluster, plugin, attempt):
    assert "Failed" in plugin.json(*APPLY, *cluster.user_with("reader"), code=1).column("outcome")
    enforcer = cluster.user_with("reader", "enforcer")
    assert set(plugin.json(*APPLY, "--mutate", DENY, *enforcer).column("outcome")) == {"Created"}
    assert set(plugin.json(*APPLY, *enforcer).column("outcome")) == {"Deleted", "Updated"}
