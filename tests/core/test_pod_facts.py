import pytest

from kubectl_pool import core
from kubectl_pool.core.pods.state import qos_class
from tests.builders import container, obj, pod


def test_a_pod_with_nothing_set():
    bare = {"metadata": {"name": "web", "namespace": "shop"}}
    assert (core.pod_priority(bare), core.unique_name(bare), core.host_ports(bare)) == (0, "web_shop", [])
    assert core.is_responsible_for("default-scheduler", bare)
    assert not core.is_responsible_for("default-scheduler", pod("p", schedulerName="volcano"))


def test_ports_include_sidecars_but_not_other_init_containers():
    def listening(port, **fields):
        return container(ports=[{"containerPort": port, "hostPort": port, "protocol": "UDP"}], **fields)

    main = container(ports=[{"containerPort": 80}, {"containerPort": 81, "hostPort": 9, "hostIP": "::1"}])
    subject = pod("p", containers=[main], initContainers=[listening(1), listening(2, restartPolicy="Always")])
    assert [port["containerPort"] for port in core.container_ports(subject)] == [2, 80, 81]
    assert [str(port) for port in core.host_ports(subject)] == ["2/UDP", "[::1]:9/TCP"]
    subject["spec"]["hostNetwork"] = True
    assert core.HostPort(80) in core.host_ports(subject)


def test_a_pods_services_are_those_of_its_namespace_that_select_it():
    def service(name, namespace="default", **spec):
        return obj("Service", name, namespace=namespace, spec=spec)

    services = [
        service("subset", selector={"a": "1"}),
        service("superset", selector={"a": "1", "c": "3"}),
        service("elsewhere", "other", selector={"a": "1"}),
        service("empty", selector={}),
        service("none"),
    ]
    assert core.pod_services(services, pod("p", labels={"a": "1", "b": "2"})) == services[:1]


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({}, "BestEffort"),
        ({"limits": {"cpu": "1"}}, "Burstable"),
        ({"limits": {"cpu": "1", "memory": "1"}}, "Guaranteed"),
    ],
)
def test_qos_is_worked_out_where_the_status_lacks_it(resources, expected):
    assert qos_class(pod("p", containers=[container(resources=resources)])) == expected


def test_own_pool_first_beats_priority_and_orders_compose():
    pods = [pod("guest", priority=9), pod("own-10"), pod("own-2"), pod("own-high", priority=1)]
    order = core.own_pool_first(lambda each: each["metadata"]["name"].startswith("own"))
    assert order.sorted(pods) == pods[::-1]
    assert core.HIGHER_PRIORITY_FIRST.before(pods[0], pods[3])
    assert not order.before(pods[1], pods[2])
    by_name = core.Order.by(lambda each: each["metadata"]["name"], descending=True)
    assert order.then(by_name).before(pods[2], pods[1])
