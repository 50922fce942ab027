import pytest

from tests.builders import node, pool
from tests.e2e.admin import eventually
from tests.e2e.cluster import Cluster
from tests.e2e.control_plane import ControlPlane, find_programs
from tests.e2e.enforcing import at_work, our_objects
from tests.e2e.proxy import proxied
from tests.e2e.queueing import Teams
from tests.e2e.reclaiming import Scene
from tests.e2e.resident import Copy
from tests.programs import skipped_if_missing


@pytest.fixture(scope="session")
def programs():
    with skipped_if_missing():
        return find_programs()


@pytest.fixture(scope="session")
def control_plane(programs, tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture
def cluster(control_plane, tmp_path):
    cluster = Cluster(control_plane, tmp_path)
    yield cluster
    cluster.close()


@pytest.fixture
def plugin(make_plugin, cluster, tmp_path):
    """Against this test's namespace. What does not run in a fork goes through the real kubectl."""
    return make_plugin(tmp_path, (cluster.control_plane.bin / "kubectl", "pool"), KUBECONFIG=str(cluster.kubeconfig))


@pytest.fixture
def proxy(control_plane):
    with proxied(control_plane) as server:
        yield server


@pytest.fixture
def pools(cluster, plugin):
    """Pools a and b, each with a node of 8 cores in zones z1 and z2."""
    cluster.create(*(node(f"{name}{i}", {"pool": name, "zone": f"z{i}"}) for name in "ab" for i in (1, 2)))
    plugin.rules(pool("a"), pool("b"))


@pytest.fixture
def scene(cluster, plugin):
    return Scene(cluster, plugin)


@pytest.fixture
def no_policies_left(cluster):
    """For a test that has the plugin install the admission policies."""
    yield
    for each in our_objects(cluster.admin).values():
        cluster.admin.delete(each)
    eventually(lambda: not any(at_work(cluster.admin, cluster.namespace).values()))


@pytest.fixture
def watching(cluster, plugin):
    """Starts a copy of `reclaim --watch` that keeps its state in this test's namespace."""
    return lambda *args: Copy(plugin, "reclaim", *args, "--watch", "--yes", f"--state-namespace={cluster.namespace}")


@pytest.fixture
def admitting(cluster, plugin):
    """Starts a copy of `admit --watch` that keeps its state in this test's namespace."""
    return lambda *args: Copy(plugin, "admit", *args, "--watch", "--yes", f"--state-namespace={cluster.namespace}")


@pytest.fixture
def teams(cluster, plugin):
    return Teams(cluster, plugin)
