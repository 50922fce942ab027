"""`reclaim --watch`, by hand and as deploy/ runs it."""

import re
import signal
from datetime import datetime

import pytest

from tests.builders import node, obj, pod, workload
from tests.e2e.admin import eventually
from tests.e2e.reclaiming import await_line, held_nodes
from tests.plugin import ROOT, killed_at_the_end

WATCH = ("reclaim", "c", "a", "--watch", "--yes")


def logged_at(line):
    return datetime.fromisoformat(line.split()[0])


def test_it_waits_for_the_grace_period_keeps_to_its_cap_and_logs_each_act_once(scene, cluster, plugin):
    scene.guests(2, "4")
    with killed_at_the_end(plugin.start(*WATCH, "--grace-period=3s", "--max-evictions-per-hour=1")) as process:
        await_line(process, "reclaiming c, a")
        created = datetime.fromisoformat(scene.owner("first", "4")["metadata"]["creationTimestamp"])
        assert (logged_at(await_line(process, "evicted")) - created).total_seconds() >= 3
        await_line(process, f"placed {cluster.namespace}/first on a1")

        scene.owner("second", "4")
        assert "1 of the 1 for an hour" in await_line(process, f"refused {cluster.namespace}/second: EvictionLimit")
        scene.owner("third", "9")
        assert "NoRoom" in process.stderr.readline().decode()  # the refusal of the second is not logged again
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 130
    assert (scene.guests_left(), scene.hold()) == (1, None)


def test_it_backs_off_from_what_failed_and_goes_on_with_the_rest(scene, cluster, plugin, proxy):
    scene.guests(2, "4")
    scene.owner("first", "4")
    proxy.intercept = lambda r: r.is_write and "/eviction" in r.path and r.reply(429, {"message": "a budget says no"})
    with killed_at_the_end(plugin.start(*WATCH, "--grace-period=0", *proxy.flags)) as process:
        assert "ServerRefused" in await_line(process, "failed")
        await_line(process, "pod/first alone for 60 s")
        proxy.intercept = lambda _: False
        scene.owner("second", "4")
        assert f"{cluster.namespace}/second" in await_line(process, "placed")
    assert "nodeName" not in cluster.pods("first")[0]["spec"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["a", "--watch"], "needs --yes"),
        (["a", "b", "--yes"], "name one pool"),
        (["a", "--grace-period=1s"], "need --watch"),
        (["a", "--watch", "--yes", "--dry-run"], "does not go with --dry-run"),
    ],
)
def test_flags_that_do_not_go_together(scene, plugin, flags, message):
    assert message in plugin("reclaim", *flags, code=2).err


def test_the_kustomization_is_accepted_and_its_account_may_do_all_that_its_command_does(cluster, plugin):
    assert cluster.kubectl("apply", "-k", ROOT / "deploy").stderr == ""
    [made] = eventually(lambda: cluster.admin.list("Pod", "kubectl-pool"))  # so it passes the restricted standard
    cluster.kubectl("delete", "deploy/reclaim", "-n", "kubectl-pool", "--cascade=foreground")
    rules = obj("ConfigMap", made["spec"]["volumes"][0]["configMap"]["name"], namespace="kubectl-pool")
    (plugin.folder / "mounted.yaml").write_text(cluster.admin.get(rules)["data"]["rules.yaml"])
    token = cluster.kubectl("create", "token", made["spec"]["serviceAccountName"], "-n", "kubectl-pool").stdout.strip()

    cluster.create(node("g1", {"pool": "gpu"}), workload("Deployment", "guest", requests={"cpu": "8"}))
    cluster.await_pods("guest", 1)
    cluster.create(pod("owner", labels={"app": "owner", "pool": "gpu"}, requests={"cpu": "8"}))
    args = *made["spec"]["containers"][0]["args"], "--grace-period=0", "--token", token
    with killed_at_the_end(plugin.start(*args, env={"KUBECTL_POOL_RULES": "mounted.yaml"})) as process:
        cluster.await_on("owner", 1, ["g1"])
        eventually(lambda: not held_nodes(cluster))
        process.terminate()
        log = process.stderr.read().decode()
    assert ("placed" in log, re.findall("warning.*|error.*", log)) == (True, [])
