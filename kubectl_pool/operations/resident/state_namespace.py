"""Finds the namespace that holds the Leases and the ConfigMap, and makes sure that the process can use it."""

from collections.abc import Iterable

from kubectl_pool.cluster.errors import ApiError
from kubectl_pool.cluster.live import state
from kubectl_pool.cluster.live.access import may, service_account_namespace
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.leases import lease_name
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.resources import STATE_RESOURCES
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import UsageError
from kubectl_pool.model.state import DEFAULT_NAMESPACE
from kubectl_pool.text.wording import listed


def state_namespace(cluster: LiveCluster, named: str | None) -> str:
    return named or service_account_namespace(cluster) or DEFAULT_NAMESPACE


def check_rights(cluster: LiveCluster, namespace: str, pools: Iterable[str]) -> None:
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


def create_if_missing(cluster: LiveCluster, namespace: str) -> None:
    """A role need not allow reading the namespace, so a dry run shows whether it exists."""
    probe = {"name": state.NAME, "namespace": namespace}
    try:
        Writer(cluster, dry_run=True).save({"apiVersion": "v1", "kind": kinds.CONFIG_MAP.kind, "metadata": probe})
    except ApiError as error:
        if error.status == 404:
            _create(cluster, namespace)


def _create(cluster: LiveCluster, namespace: str) -> None:
    try:
        Writer(cluster).save({"apiVersion": "v1", "kind": kinds.NAMESPACE.kind, "metadata": {"name": namespace}})
    except ApiError as error:
        if error.status != 409:  # another copy has just created it
            text = f'namespace "{namespace}" does not exist; create it, or name another with --state-namespace'
            raise UsageError(f"{text}: {error}") from None
