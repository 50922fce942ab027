"""`--watch` follows the cluster, gets over what goes wrong, and says so while it can't."""

import fcntl
import json
import os
import pty
import struct
import termios
import threading
from contextlib import suppress
from unittest.mock import ANY

import pytest

from tests.builders import node, obj, pod, workload
from tests.e2e.admin import eventually
from tests.e2e.control_plane import ControlPlane
from tests.e2e.kubeconfigs import credential_plugin
from tests.e2e.watching import watching
from tests.plugin import Plugin

LIST = ("list", "-o", "json")
GONE = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired", "message": "too old"}}


def lists_of_pods(proxy):
    return [each for each in proxy.seen if "/pods?" in each.path and not each.is_watch]


def is_stale(report):
    return any(warning.startswith("stale: ") for warning in report["warnings"])


@pytest.mark.parametrize(
    "command", [["list", "-o", "json"], ["sort", "-o", "json"], ["status", "-o", "json"], ["nodes", "--query", "@"]]
)
def test_after_each_change_the_report_is_that_of_a_new_run(pools, cluster, plugin, proxy, command):
    with watching(plugin, *command, *proxy.flags) as watcher:

        def await_agreement():
            expected = plugin(*command).json | {"time": ANY}
            watcher.await_report(lambda report: report == expected)

        await_agreement()
        listed = len(lists_of_pods(proxy))
        guest = cluster.create(pod("guest", "a1", labels={"pool": "b"}, requests={"cpu": "2"}), pod("z", "b1"))
        cluster.await_pods(None, 2)
        await_agreement()
        cluster.admin.patch(node("a1"), metadata={"labels": {"pool": "b"}})
        await_agreement()
        cluster.admin.delete(guest)
        await_agreement()
        assert len(lists_of_pods(proxy)) == listed
        assert len(watcher.lines) >= 4
        assert all(one != other for one, other in zip(watcher.lines, watcher.lines[1:], strict=False))


def test_a_workloads_pods_are_followed_until_it_is_deleted(pools, cluster, plugin):
    web = cluster.create(pod("other"), workload("Deployment", "web", 1))
    with watching(plugin, *LIST, "deploy/web") as watcher:
        watcher.await_report(lambda report: len(report["items"]) == 1)
        cluster.kubectl("scale", "deploy/web", "--replicas=3")
        watcher.await_report(lambda report: len(report["items"]) == 3)
        cluster.admin.delete(web)
        assert watcher.process.wait(30) == 2
        eventually(lambda: "deployment/web not found" in "".join(watcher.errors))


def test_a_pod_that_no_longer_matches_the_selector_leaves(cluster, plugin):
    made = cluster.create(pod("p", labels={"app": "web"}))
    with watching(plugin, *LIST, "-l", "app=web") as watcher:
        watcher.await_names("p")
        cluster.admin.patch(made, metadata={"labels": {"app": "other"}})
        watcher.await_names()


FAULTS = {
    "a cut in the middle of an event": (lambda request: request.stream([b'{"type":"ADD'], cut=True), 1),
    "an end at once": (lambda request: request.stream([]), 1),
    "a 503": (lambda request: request.reply(503), 1),
    "a 410 as an event": (lambda request: request.stream([json.dumps(GONE).encode() + b"\n"]), 2),
    "a 410 as the status": (lambda request: request.reply(410, GONE["object"]), 2),
    "a line that is no event": (lambda request: request.stream([b"<html>\n"]), 2),
}


@pytest.mark.parametrize(("fault", "lists"), FAULTS.values(), ids=FAULTS)
def test_no_change_is_lost_to_a_fault_of_the_stream(cluster, plugin, proxy, fault, lists):
    old, faults, has_changed = cluster.create(pod("old")), [fault], threading.Event()

    def intercept(request):
        return (
            request.is_watch and "/pods?" in request.path and has_changed.wait(60) and faults and faults.pop()(request)
        )

    proxy.intercept = intercept
    with watching(plugin, *LIST, *proxy.flags) as watcher:
        watcher.await_names("old")
        cluster.admin.delete(old)
        cluster.create(pod("new"))
        has_changed.set()
        watcher.await_names("new")
        assert (faults, len(lists_of_pods(proxy))) == ([], lists)


def test_while_the_api_server_is_down_the_report_says_that_it_is_stale(programs, tmp_path):
    with ControlPlane(tmp_path, bare=True) as plane:
        plugin = Plugin(tmp_path, KUBECONFIG=str(plane.kubeconfig))
        plane.admin.create(pod("before"))
        with watching(plugin, *LIST) as watcher:
            assert not is_stale(watcher.await_names("before"))
            plane.kill_api_server()
            assert [item["name"] for item in watcher.await_report(is_stale)["items"]] == ["before"]
            plane.start_api_server()
            plane.admin.create(pod("then"))
            watcher.await_names("before", "then")
            watcher.await_report(lambda report: not is_stale(report))
            assert any("warning: stale: " in line for line in watcher.errors)


@pytest.mark.parametrize("cut", [True, False])
def test_a_proxy_that_lets_no_watch_through_makes_the_report_stale(cluster, plugin, proxy, cut):
    proxy.intercept = lambda request: request.is_watch and request.stream([], cut=cut)
    with watching(plugin, *LIST, *proxy.flags) as watcher:
        watcher.await_report(is_stale)
        proxy.intercept = lambda _: False
        cluster.create(pod("p"))
        watcher.await_names("p")


def test_credentials_that_expire_are_renewed(cluster, plugin, proxy, tmp_path):
    plane, expired = cluster.control_plane, threading.Event()
    user = credential_plugin(tmp_path, "open('runs', 'a').write('x')\nstatus = {'token': open('runs').read()}")
    (tmp_path / "kube" / "config").write_text(json.dumps(plane.config(user, namespace=cluster.namespace)))

    def intercept(request):
        if request.headers["Authorization"] == "Bearer x":
            if expired.is_set():
                return request.reply(401)
            if request.is_watch:
                return expired.wait(60) and request.stream([])
        return request.headers.replace_header("Authorization", f"Bearer {plane.token}")

    proxy.intercept = intercept
    with watching(plugin, *LIST, "--kubeconfig=kube/config", *proxy.flags) as watcher:
        watcher.await_names()
        expired.set()
        cluster.create(pod("p"))
        watcher.await_names("p")
    assert (tmp_path / "runs").read_text() == "xx"


@pytest.mark.parametrize("may_watch", [True, False])
def test_the_documented_role_may_watch_and_one_that_may_not_lists_again(cluster, plugin, may_watch):
    if may_watch:
        flags = cluster.user_with("reader")
    else:
        cluster.create(
            obj("ClusterRole", "lister", rules=[{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}])
        )
        reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "lister"}
        cluster.create(
            obj("ClusterRoleBinding", "lister", roleRef=reference, subjects=[{"kind": "User", "name": "old"}])
        )
        flags = "--as", "old"
        eventually(lambda: cluster.kubectl("auth", "can-i", "list", "pods", *flags, check=False).returncode == 0)
    with watching(plugin, *LIST, *flags) as watcher:
        watcher.await_names()
        cluster.create(pod("p"))
        report = watcher.await_names("p")
        assert (report["partial"], "may not watch nodes, pods" in str(report["warnings"])) == ([], not may_watch)


def test_on_a_terminal_it_redraws_in_place_and_restores_the_screen(cluster, plugin):
    cluster.create(*(pod(f"p{index}") for index in range(1, 9)))
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 6, 30, 0, 0))
    os.set_blocking(screen, False)
    printed = bytearray()

    def has_printed(text):
        with suppress(OSError):
            printed.extend(os.read(screen, 65536))
        return text in printed

    with plugin.start("list", "-w", "-o", "wide", stdout=terminal) as process:
        try:
            eventually(lambda: has_printed(b"and 5 more lines"))
            cluster.create(pod("p0"))
            eventually(lambda: has_printed(b"and 6 more lines"))
        finally:
            process.terminate()
        assert process.wait(30) == 130
    eventually(lambda: has_printed(b"\x1b[?1049l"))
    os.close(screen)
    os.close(terminal)
    rows = printed.decode().split("\x1b[H")[-1].replace("\x1b[2K", "").split("\r\n")[:-1]
    assert ([row.split()[0] for row in rows], max(map(len, rows))) == (["NAME", "p0", "p1", "p2", "..."], 30)


def test_it_ends_when_nobody_reads_on(cluster, plugin):
    with plugin.start(*LIST, "--watch") as process:
        try:
            process.stdout.readline()
            process.stdout.close()
            cluster.create(pod("p"))
            assert process.wait(30) == 0
        finally:
            process.kill()


@pytest.mark.unforked
def test_only_a_watch_imports_the_kubernetes_package(cluster, plugin):
    plugin.env["PYTHONPROFILEIMPORTTIME"] = "1"
    assert " kubernetes" not in plugin("list").err
    with watching(plugin, *LIST) as watcher:
        watcher.await_names()
        eventually(lambda: " kubernetes.watch" in "".join(watcher.errors))
    assert "--snapshot" in plugin("list", "--watch", *plugin.saved(pod("p")), code=2).err
