import pytest

from kubectl_pool.core import pod_requests
from tests.builders import container, pod


def cpu(amount, name="main", **fields):
    return container(name, {"cpu": amount}, **fields)


def sidecar(amount):
    return cpu(amount, "sidecar", restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({"containers": [cpu("100m"), cpu("1")]}, 1100),
        ({"containers": [cpu("100m")], "initContainers": [cpu("300m"), cpu("200m")]}, 300),
        ({"containers": [cpu("100m")], "initContainers": [sidecar("100m"), cpu("200m")]}, 300),
        ({"containers": [cpu("100m")], "initContainers": [cpu("250m"), sidecar("100m")]}, 250),
        ({"containers": [cpu("100m")], "overhead": {"cpu": "50m"}}, 150),
        ({"containers": [cpu("100m")], "resources": {"requests": {"cpu": "2"}}, "overhead": {"cpu": "50m"}}, 2050),
        ({"containers": [cpu("100m")], "resources": {"requests": {"memory": "1Gi"}}}, 100),
        ({"containers": [cpu("100u"), cpu("100u")]}, 1),
    ],
)
def test_requests_are_the_schedulers(spec, millicores):
    assert pod_requests(pod("p", **spec))["cpu"] == millicores


@pytest.mark.parametrize(
    ("desired", "allocated", "applied", "reason", "cores"),
    [(1, 3, 3, None, 3), (3, 1, 1, "Deferred", 3), (9, 2, 1, "Infeasible", 2), (1, 2, 1, None, 2)],
)
def test_a_resize_holds_the_larger_amount(desired, allocated, applied, reason, cores):
    resizing = pod("p", requests={"cpu": desired})
    status = {"name": "main", "allocatedResources": {"cpu": allocated}, "resources": {"requests": {"cpu": applied}}}
    resizing["status"] = {"containerStatuses": [status], "conditions": [{"type": "PodResizePending", "reason": reason}]}
    assert pod_requests(resizing) == {"cpu": cores * 1000}
