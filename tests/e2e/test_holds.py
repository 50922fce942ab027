"""What a hold does to its node, what others are told of it, and the dry run of it."""

import json

import pytest
import yaml

from tests.builders import obj, pod
from tests.e2e.admin import eventually
from tests.e2e.reclaiming import HOLD, RECLAIM, finished, verdict
from tests.plugin import ROOT, killed_at_the_end

KARPENTER, AUTOSCALER = "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/scale-down-disabled"
BOTH = {KARPENTER: "true", AUTOSCALER: "true"}


def marks(scene):
    annotations = scene.cluster.admin.get(scene.node)["metadata"].get("annotations", {})
    return {key: annotations[key] for key in BOTH if key in annotations}


def annotate(scene, annotations):
    scene.cluster.admin.patch(scene.node, metadata={"annotations": annotations})


def leave_a_hold(scene, plugin):
    """Kills a run while it waits for its victim, and returns the victim."""
    scene.guests(1, "8", linger=True)
    scene.owner()
    with killed_at_the_end(plugin.start(*RECLAIM)):
        return scene.terminating(1)[0]


@pytest.mark.parametrize(
    ("before", "meanwhile"),
    [({}, {}), ({KARPENTER: "true", AUTOSCALER: "false"}, {}), ({KARPENTER: "true"}, {KARPENTER: "false"})],
)
def test_autoscalers_are_kept_off_and_the_users_marks_stay_theirs(scene, cluster, plugin, before, meanwhile):
    annotate(scene, before)
    scene.guests(1, "8", linger=True)
    scene.owner()
    with killed_at_the_end(plugin.start(*RECLAIM)) as process:
        [victim] = scene.terminating(1)
        assert marks(scene) == BOTH
        annotate(scene, meanwhile)
        cluster.admin.delete(victim)
        assert finished(process)[0] == 0
    assert marks(scene) == before | meanwhile


def test_a_run_that_takes_over_an_expired_hold_does_not_take_its_marks_for_the_users(scene, cluster, plugin):
    annotate(scene, {AUTOSCALER: "true"})
    cluster.admin.delete(leave_a_hold(scene, plugin))
    annotate(scene, {HOLD: json.dumps(scene.hold() | {"expires": "2026-01-01T00:00:00Z"})})
    assert "blocked by an expired hold" in plugin("explain", "pod/owner").out
    assert plugin(*RECLAIM).column("outcome") == ["Placed"]
    assert (marks(scene), scene.hold()) == ({AUTOSCALER: "true"}, None)


def test_a_stored_hold_is_cleared_and_the_marks_that_it_records_are_put_back(scene, cluster, plugin):
    stored = yaml.safe_load((ROOT / "tests" / "compat" / "hold-v2" / "node.yaml").read_text())
    cluster.admin.patch(scene.node, metadata=stored["metadata"], spec=stored["spec"])
    assert "the hold of user@host (pid 30694) expired" in plugin.json("check", code=1).items[0]["message"]
    plugin(*RECLAIM)
    assert (marks(scene), scene.hold()) == ({KARPENTER: "true"}, None)


def test_marks_whose_taint_was_removed_by_hand_are_reported_and_cleared(scene, cluster, plugin):
    leave_a_hold(scene, plugin)
    cluster.admin.delete(cluster.pods("owner")[0])
    cluster.kubectl("taint", "node", "a1", f"{HOLD}-")
    assert "still keeps autoscalers from removing it" in plugin.json("check", code=1).items[0]["message"]
    plugin(*RECLAIM)
    assert (marks(scene), scene.hold()) == ({}, None)


def test_explain_speaks_of_the_hold_and_not_of_a_taint(scene, cluster, plugin):
    leave_a_hold(scene, plugin)
    other = cluster.create(pod("other", requests={"cpu": "1"}))
    eventually(lambda: "taint" in verdict(cluster.admin.get(other)))
    assert plugin.json("explain", "pod/owner").column("cause") == ["NodeHeld"]
    to_owner, to_other = (plugin("explain", f"pod/{name}").out for name in ("owner", "other"))
    assert to_owner.startswith("Node a1 is being held for it")
    assert "held by reclaim for another pod" in to_other
    assert "taint" not in to_owner + to_other
    assert f"is holding it for {cluster.namespace}/owner" in " ".join(plugin("explain", "node/a1").out.split())


def forbid(cluster, resource, operation, expression):
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]}]
    spec = {"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": expression}]}
    binding, version = {"policyName": "theirs", "validationActions": ["Deny"]}, "admissionregistration.k8s.io/v1"
    cluster.create(
        obj("ValidatingAdmissionPolicy", "theirs", api_version=version, spec=spec),
        obj("ValidatingAdmissionPolicyBinding", "theirs", api_version=version, spec=binding),
    )


def test_a_dry_run_finds_that_the_hold_would_be_refused(scene, cluster, plugin):
    scene.guests(1, "8")
    scene.owner()
    forbid(cluster, "nodes", "UPDATE", "object.spec.?taints == oldObject.spec.?taints")
    taint = "taint", "node", "a1", "x:NoSchedule", "--dry-run=server"
    eventually(lambda: cluster.kubectl(*taint, check=False).returncode)
    [item] = plugin(*RECLAIM, "--dry-run=server", code=1).items
    assert (item["outcome"], item["code"]) == ("Failed", "ServerRefused")
    assert "refuses the hold on a1" in item["reason"] and "have an administrator" in item["reason"]
    cluster.clear()
    cluster.create(scene.node | {"metadata": {"name": "a1"}})
    eventually(lambda: not cluster.kubectl(*taint, check=False).returncode)


def test_a_dry_run_sends_every_kind_of_write_that_the_run_sends(scene, cluster, plugin, proxy):
    scene.guests(1, "8")
    scene.owner()

    def writes(*flags):
        proxy.seen.clear()
        plugin(*RECLAIM, *proxy.flags, *flags)
        sent = (each for each in proxy.seen if each.command != "GET" and each.is_write != bool(flags))
        return {(each.command, each.path.partition("?")[0]) for each in sent}

    tried = writes("--dry-run=server")
    assert (scene.guests_left(), scene.hold(), marks(scene)) == (1, None, {})
    assert tried == writes()


def test_a_pod_whose_group_may_not_be_read_is_not_evicted(scene, cluster, plugin):
    cluster.define("PodGroup", "scheduling.volcano.sh")
    scene.guests(1, "8")
    cluster.admin.patch(cluster.pods("guest")[0], metadata={"annotations": {"scheduling.k8s.io/group-name": "g"}})
    scene.owner()
    released = (ROOT / "tests" / "compat" / "v1" / "rbac.yaml").read_text()
    cluster.kubectl("apply", "-f", "-", stdin=released.replace("kubectl-pool-", "kubectl-pool-v1-"))
    assert plugin(*RECLAIM, *cluster.user_with("v1-reader", "v1-reclaimer"), code=1).column("code") == [
        "OwnerUnreadable"
    ]
