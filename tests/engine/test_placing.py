"""Placing a job in the room that is free, as a caller other than `reclaim` would."""

from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.placing.job import JobSearch, Room, Stall
from kubectl_pool.engine.placing.scores import emptiest, first_listed
from tests.builders import cluster_view, node, pod, pool


def first_plan(folder, score, sizes, *pods):
    nodes = [node(name, {"name": name}, {"cpu": str(cpu)}) for name, cpu in sizes.items()]
    cluster = SimulatedCluster(cluster_view(folder, [pool("a")], [*nodes, *pods]).counts)
    attempts = JobSearch(Room(cluster, cluster.nodes, score), pods).attempts()
    plan = next((each for each in attempts if not isinstance(each, Stall)), [])
    assert not any(info.pods for info in cluster.nodes)
    return {each.pod["metadata"]["name"]: each.info.name for each in plan}


def test_the_score_chooses_among_the_nodes_that_fit(tmp_path):
    pods = [pod(name, requests={"cpu": "2"}) for name in "pq"]
    assert first_plan(tmp_path, first_listed, {"a": 1, "b": 4, "c": 4}, *pods) == {"p": "b", "q": "b"}
    assert first_plan(tmp_path, emptiest, {"a": 1, "b": 4, "c": 4}, *pods) == {"p": "b", "q": "c"}


def test_a_pod_gives_up_its_node_for_the_next_or_none_is_placed(tmp_path):
    pods = pod("p", requests={"cpu": "3"}), pod("q", requests={"cpu": "2"}, nodeSelector={"name": "a"})
    assert first_plan(tmp_path, first_listed, {"a": 4, "b": 4}, *pods) == {"p": "b", "q": "a"}
    assert first_plan(tmp_path, first_listed, {"a": 4, "b": 2}, *pods) == {}
