import pytest

from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.core import PodLister, pods_of_workload
from kubectl_pool.core.kinds import kind_of
from tests.builders import obj, pod, workload, write_documents


@pytest.mark.parametrize(
    ("owner", "replicas"),
    [
        (workload("ReplicationController", "w", 0), 0),
        (workload("Job", "w", 5, spec={"completions": 2}), 2),
        (workload("DaemonSet", "w"), None),
        (workload("DaemonSet", "w") | {"status": {"desiredNumberScheduled": 7}}, 7),
        (obj("CloneSet", "w", namespace="default", api_version="apps.kruise.io/v1alpha1", spec={"replicas": 3}), 3),
        (obj("PyTorchJob", "w", namespace="default", api_version="kubeflow.org/v1"), None),
    ],
)
def test_pods_and_desired_replicas(tmp_path, owner, replicas):
    adopted = pod("owned-but-not-controlled", owner=owner)
    adopted["metadata"]["ownerReferences"][0]["controller"] = False
    pods = [pod("running", "n", owner=owner), pod("failed", owner=owner, phase="Failed"), adopted]
    source = SavedCluster([write_documents(tmp_path / "cluster.json", [owner])], "")
    arguments = (source, PodLister(lambda: pods), kind_of(owner), "default", "w")
    found = pods_of_workload(*arguments)
    assert (found.pods, found.replicas) == (pods[:2], replicas)
    assert pods_of_workload(*arguments, active_only=True).pods == pods[:1]
