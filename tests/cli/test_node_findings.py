"""What `check` finds about nodes, and that its advice suits the workload."""

import pytest

from tests.builders import container, name_term, node, pod, pool, required, workload

GPU, OF_A, OF_B = "nvidia.com/gpu", {"pool": "a"}, {"pool": "b"}


@pytest.fixture
def messages(plugin):
    def run(code, *objects, **spec_of_a):
        plugin.rules(pool("a", **spec_of_a), pool("b"))
        items = plugin.json(
            "check", *plugin.saved(node("a1", OF_A), pod("any", labels=OF_B), *objects), code=None
        ).items
        return [item["message"] for item in items if item["code"] == code]

    return run


def test_nodes_that_are_not_ready_unless_they_are_being_removed(messages):
    down, leaving = (
        node("down", OF_A),
        node("x", OF_A, taints=[{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]),
    )
    down["status"]["conditions"] = leaving["status"]["conditions"] = []
    [message] = messages("NodesNotReady", down, leaving)
    assert message.startswith("1 of its 3 nodes is not ready: down;")


def test_devices_that_a_node_does_not_offer(messages):
    sick = node("sick", OF_A, {GPU: 0, "cpu": 7})
    sick["status"]["capacity"] = {GPU: 8, "cpu": 8}
    [message] = messages("DevicesLost", sick, node("well", OF_A, {GPU: 8}))
    assert message.startswith(f"it has 8 {GPU} that it does not offer")


PORT = {"containers": [container(ports=[{"containerPort": 80, "hostPort": 80}])]}


@pytest.mark.parametrize(("labels", "found"), [(OF_B, 1), (OF_A, 0)])
@pytest.mark.parametrize("needs", [{"requests": {"cpu": 5}}, PORT])
def test_a_daemon_that_a_guest_keeps_out(messages, labels, found, needs):
    daemon = pod("d", owner=workload("DaemonSet", "agent"), affinity=required(name_term("a1")), **needs)
    others = pod("holder", "a1", labels=labels, **needs), pod("harmless", "a1", labels=OF_B)
    assert [each.count("needs: default/holder;") for each in messages("DaemonKeptOut", daemon, *others)] == [1] * found


@pytest.mark.parametrize(
    ("kind", "advice"), [("StatefulSet", "pin it"), ("Job", "its next run"), (None, "create it again")]
)
def test_a_pin_is_advised_only_where_it_would_work(messages, kind, advice):
    owners = [workload(kind, "w")] if kind else []
    [message] = messages("Trespassing", *owners, pod("p", "a1", labels=OF_B, owner=next(iter(owners), None)), lendTo=[])
    assert advice in message and ("pin it" in message) == (kind == "StatefulSet")


@pytest.mark.parametrize(("priority", "found"), [(1000, 1), (2_000_000_000, 0)])
def test_a_lower_priority_is_not_advised_for_a_critical_pod(messages, priority, found):
    pods = pod("own", "a1", labels=OF_A), pod("dns", "a1", labels=OF_B, priority=priority)
    assert len(messages("BorrowerCanPreempt", *pods)) == found


@pytest.mark.parametrize(("cores", "advice"), [(8, "whether reclaim could help"), (9, "on no node that could run it")])
def test_reclaim_is_mentioned_only_if_a_guest_s_node_could_run_the_pod(messages, cores, advice):
    pods = pod("w", labels=OF_A, requests={"cpu": cores}), pod("guest", "a1", labels=OF_B, requests={"cpu": 1})
    [message] = messages("OwnersWaiting", *pods)
    assert advice in message and message.endswith("kubectl pool explain pod/w -n default")
