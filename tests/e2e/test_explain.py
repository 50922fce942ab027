"""`explain` finds what the real API server and controllers say of a pod that was never created, or never replaced."""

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


def test_the_next_command_frees_a_stateful_set_whose_template_was_mended(pools, cluster, plugin):
    def explained():
        return plugin.json("explain", "sts/w").items[0]

    cluster.create(workload("StatefulSet", "w", nodeSelector={"pool": "typo"}))
    eventually(lambda: explained()["waiting"])
    assert explained()["nextCommand"] is None
    cluster.kubectl("patch", "sts/w", "-p", '{"spec":{"template":{"spec":{"nodeSelector":{"pool":"b"}}}}}')
    cluster.kubectl(*eventually(lambda: explained()["nextCommand"]).split()[1:])
    eventually(lambda: explained()["verdict"].startswith("It has 1 pod on a node"))
