"""Makes sure at the start that the process has the rights that it needs, and a namespace for its state."""

from collections.abc import Callable, Iterable

from kubectl_pool.cluster.errors import ApiError
from kubectl_pool.cluster.live import state
from kubectl_pool.cluster.live.access import may
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.leases import lease_name
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.resources import BUILT_IN_BY_KIND, STATE_RESOURCES
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import UsageError
from kubectl_pool.model.resident import Duties
from kubectl_pool.text.wording import listed


def check_rights(cluster: LiveCluster, namespace: str, pools: Iterable[str], duties: Duties) -> None:
    """Raises UsageError, which names each right that is missing. A role may be confined to the objects' names."""
    missing = []
    for kind, names in ((kinds.LEASE, list(map(lease_name, pools))), (kinds.CONFIG_MAP, [state.NAME])):
        resource, needed = STATE_RESOURCES[kind], {"get": names, "create": [""], "update": names}
        if verbs := [v for v in needed if not all(may(cluster, v, resource, namespace, name) for name in needed[v])]:
            missing.append(f"{listed(verbs)} {resource}")
    if missing:
        raise UsageError(
            f'to elect a leader and keep its state, --watch needs these rights in namespace "{namespace}": '
            f"{'; '.join(missing)}. Grant them as deploy/rbac.yaml does, or name another with --state-namespace"
        )
    # Rights on pods may be given namespace by namespace, so only those that hold for the whole cluster are asked about.
    if duties.reclaims and not may(cluster, "patch", BUILT_IN_BY_KIND[kinds.NODE], ""):
        raise UsageError("to hold a node while it makes room there, --watch needs the right to patch nodes")


def create_if_missing(cluster: LiveCluster, namespace: str, tell: Callable[[str], None]) -> None:
    """A role need not allow reading the namespace, so a dry run shows whether it exists."""
    probe = {"name": state.NAME, "namespace": namespace}
    try:
        Writer(cluster, dry_run=True).save({"apiVersion": "v1", "kind": kinds.CONFIG_MAP.kind, "metadata": probe})
    except ApiError as error:
        if error.status == 404:
            _create(cluster, namespace)
            tell(f'created namespace "{namespace}" for the state')


def _create(cluster: LiveCluster, namespace: str) -> None:
    try:
        Writer(cluster).save({"apiVersion": "v1", "kind": kinds.NAMESPACE.kind, "metadata": {"name": namespace}})
    except ApiError as error:
        if error.status != 409:  # another copy has just created it
            text = f'namespace "{namespace}" does not exist; create it, or name another with --state-namespace'
            raise UsageError(f"{text}: {error}") from None
