"""Faults between us and the real API server. A list is never short and never doubled."""

import json
import os
import pty
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.builders import obj, pod, workload

NAMES = [f"p{i}" for i in range(5)]
HTML = b"<html>\x1b[2J<h1>Bad Gateway</h1></html>"


def asks_for_pods(request):
    return urlsplit(request.path).path.endswith("/pods")


@pytest.fixture
def on_second_page(cluster, proxy):
    """Pages of two pods, with a fault on the page after the first for so many times."""
    cluster.create(*map(pod, NAMES))

    def install(fault, times=1):
        left = list(range(times))

        def intercept(request):
            if asks_for_pods(request):
                request.path = request.path.replace("limit=2000", "limit=2")
                if "continue" in request.path and left:
                    left.pop()
                    return fault(request)
            return False

        proxy.intercept = intercept
        return left

    return install


def empty_page(request):
    return request.reply(
        200, {"metadata": {"continue": parse_qs(urlsplit(request.path).query)["continue"][0]}, "items": []}
    )


FAULTS = {
    "429": lambda request: request.reply(429, {"message": "slow down"}),
    "429 with Retry-After": lambda request: request.reply(429, {"message": "slow down"}, {"Retry-After": "0"}),
    "503": lambda request: request.reply(503, {"message": "etcd is down"}),
    "html": lambda request: request.reply(502, HTML),
    "expired token": lambda request: request.reply(410, {"message": "the continue token is too old"}),
    "cut in mid-page": lambda request: request.reply(*request.forward(), cut=True),
    "no answer": lambda request: True,
    "empty page": empty_page,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_changes_nothing(on_second_page, plugin, proxy, fault):
    left = on_second_page(FAULTS[fault], times=2)
    assert plugin.json("list", *proxy.flags).column("name") == NAMES
    assert not left


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (FAULTS["429 with Retry-After"], "slow down"),
        (FAULTS["html"], "502 Bad Gateway"),
        (FAULTS["expired token"], "too old"),
        (FAULTS["cut in mid-page"], "can't reach the cluster"),
        (lambda request: request.reply(200, HTML), "as a Kubernetes API would"),
        (lambda request: request.reply(200, {"status": "ok"}), "as a Kubernetes API would"),
        (lambda request: request.reply(302, b"", {"Location": "/login"}), "302 Found"),
        (lambda request: time.sleep(3), "timed out"),
    ],
)
def test_a_lasting_fault_is_an_error_after_a_bounded_number_of_tries(on_second_page, plugin, proxy, fault, message):
    left = on_second_page(fault, times=12)
    result = plugin("list", *proxy.flags, "--request-timeout", "2s", code=2)
    assert message in result.err
    assert (result.out, "<html>" in result.err) == ("", False)
    assert left


def test_a_401_names_the_user_and_the_request(plugin, cluster):
    result = plugin("list", "--token", "hunter2", code=2)
    assert f'credentials of user "test" to GET /api/v1/namespaces/{cluster.namespace}/pods' in result.err


def test_the_servers_warnings_reach_stderr_once_and_unknown_fields_are_ignored(cluster, plugin, proxy):
    def from_the_future(request):
        status, body, headers = request.forward()
        body = body.replace(b'"spec":{', b'"spec":{"future":[{"a":null}],').replace(
            b'"metadata":{"', b'"metadata":{"new":1,"'
        )
        return request.reply(status, body, headers | {"Warning": r'299 - "v1 is \"old\""'})

    cluster.create(pod("p"))
    proxy.intercept = from_the_future
    result = plugin.json("explain", "pod/p", *proxy.flags)
    assert (result.column("name"), result.err.count('warning: v1 is "old"\n')) == (["p"], 1)


@pytest.mark.parametrize("aggregated", [True, False])
def test_a_broken_aggregated_api_stops_only_what_needs_it(cluster, plugin, proxy, aggregated):
    cluster.define("Flock", "birds.example.com", short_names=["fl"])
    flock = cluster.create(obj("Flock", "f", api_version="birds.example.com/v1", spec={"replicas": 1}))
    cluster.create(pod("p", owner=flock), workload("Deployment", "web", 0))
    broken = {"name": "metrics.k8s.io", "versions": [{"version": "v1beta1", "freshness": "Stale"}]}

    def intercept(request):
        if request.path == "/apis":
            if not aggregated:
                request.headers.replace_header("Accept", "application/json")
            groups = json.loads(request.forward()[1])
            groups["items" if aggregated else "groups"].append(broken | {"metadata": broken})
            return request.reply(200, groups)
        return "metrics" in request.path and request.reply(503, b"unavailable", {"Retry-After": "0"})

    proxy.intercept = intercept
    assert plugin.json("list", "fl/f", *proxy.flags).column("name") == ["p"]
    assert "discovery failed for metrics.k8s.io" in plugin("list", "podmetrics/p", *proxy.flags, code=2).err


def test_only_what_is_needed_is_asked_for(pools, cluster, plugin, proxy):
    plugin("list", "-l", "app=web", "--node", "a1", *proxy.flags)
    assert sorted(request.path for request in proxy.seen) == [
        f"/api/v1/namespaces/{cluster.namespace}/pods?labelSelector=app%3Dweb&fieldSelector=spec.nodeName%3Da1&limit=2000",
        "/api/v1/nodes?limit=2000",
    ]
    assert all(request.headers["Accept-Encoding"] == "gzip" for request in proxy.seen)


def test_a_slow_read_shows_progress_on_a_terminal_only(on_second_page, plugin, proxy):
    def shown(**env):
        on_second_page(lambda request: time.sleep(1.2))
        screen, terminal = pty.openpty()
        with plugin.start("list", *proxy.flags, stderr=terminal, env=env) as process:
            assert process.wait() == 0
        text = os.read(screen, 4096)
        os.close(screen)
        os.close(terminal)
        return text

    assert b"reading pods: 5" in shown()
    assert b"\x1b" not in shown(NO_COLOR="1")
