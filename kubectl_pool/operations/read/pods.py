"""Finds a pod again. It counts as gone even if another pod has taken its name."""

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import pod_id


def present_pod(live: LiveCluster, pod: Pod) -> Pod | None:
    """Asks the server for the pod."""
    return _if_same(pod, live.get(kinds.POD, namespace_of(pod), name_of(pod)))


def last_seen_pod(watched: WatchedCluster, pod: Pod) -> Pod | None:
    """Returns the pod as the watch has last shown it, which costs no request."""
    return _if_same(pod, watched.last_seen(kinds.POD, namespace_of(pod), name_of(pod)))


def _if_same(pod: Pod, found: Pod | None) -> Pod | None:
    return found if found and pod_id(found) == pod_id(pod) else None
