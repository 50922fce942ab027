"""`explain` finds what the real API server and controllers say of a pod that was never created."""

import pytest

from tests.builders import workload
from tests.e2e.admin import eventually


@pytest.mark.parametrize("kind", ["Deployment", "Job", "StatefulSet", "DaemonSet"])
def test_a_pod_that_admission_refuses(pools, cluster, plugin, kind):
    cluster.kubectl("label", "namespace", cluster.namespace, "pod-security.kubernetes.io/enforce=restricted")
    cluster.create(workload(kind, "w"))
    as_reader = cluster.user_with("reader")

    def explained():
        return plugin.json("explain", f"{kind}/w", *as_reader).items[0]

    eventually(lambda: explained()["cause"] == "AdmissionRefused")
    assert "violates PodSecurity" in explained()["verdict"]
