import pytest

from kubectl_pool.core import HostPort, NodeLister, NotFoundError, PodLister, Selector, SharedLister
from tests.builders import PREFERRED, REQUIRED, container, name_term, node, pod, required


def names(objects):
    return [each["metadata"]["name"] for each in objects]


def test_the_source_is_called_on_every_list_and_its_order_is_kept():
    nodes = [node("b", {"pool": "x"}), node("c")]
    lister = NodeLister(lambda: nodes)
    assert names(lister.list()) == ["b", "c"]
    nodes.append(node("a", {"pool": "x"}))
    assert names(lister.list(Selector.parse("pool=x"))) == ["b", "a"]


def test_the_sources_errors_pass_through():
    def source():
        raise OSError("down")

    with pytest.raises(OSError, match="down"):
        NodeLister(source).list()


def test_a_filtered_list_needs_both_predicate_and_selector():
    pods = [pod("both", "n", labels={"a": "1"}), pod("label", labels={"a": "1"}), pod("bound", "n")]
    found = PodLister(lambda: pods).filtered_list(lambda each: "nodeName" in each["spec"], Selector.parse("a"))
    assert names(found) == ["both"]


def test_node_infos_sum_their_unfinished_pods_and_know_who_has_affinity():
    anti = {"podAntiAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}
    web = container(requests={"cpu": "1"}, ports=[{"containerPort": 80, "hostPort": 8080}])
    pods = [
        pod("web", "a", containers=[web], affinity=anti),
        pod("small", "a", requests={"cpu": "250m"}),
        pod("done", "a", requests={"cpu": "4"}, phase="Succeeded"),
        pod("fond", "b", affinity={"podAffinity": {PREFERRED: [{"weight": 1}]}}),
        pod("picky", "c", affinity=required(name_term("c"))),
        pod("waiting"),
    ]
    infos = SharedLister(lambda: [node("c"), node("b"), node("a")], lambda: pods).node_infos()
    a = infos.get("a")
    assert [info.name for info in infos.list()] == ["c", "b", "a"]
    assert (names(a.pods), a.requested, a.host_ports) == (["web", "small"], {"cpu": 1250, "pods": 2}, [HostPort(8080)])
    assert [info.name for info in infos.having_pods_with_affinity()] == ["b", "a"]
    assert infos.having_pods_with_required_anti_affinity() == [a]

    a.remove(pods[0])
    assert (a.requested, a.host_ports) == ({"cpu": 250, "pods": 1}, [])
    assert infos.having_pods_with_required_anti_affinity() == []
    with pytest.raises(NotFoundError):
        infos.get("d")
