"""Counts the pods that a queue has admitted as bound, though the scheduler has yet to bind them."""

from collections.abc import Iterator, Sequence

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import display_name, is_active, is_ready, node_of, pod_id
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.model.queue import Release, release_of
from kubectl_pool.model.snapshot import Snapshot


def admitted_pods(snapshot: Snapshot) -> Iterator[tuple[Pod, Release]]:
    """Yields each pod that a queue has admitted and that has no node yet."""
    return ((pod, release) for pod, release in _released(snapshot) if release.pool)


def pods_let_go_elsewhere(snapshot: Snapshot) -> Iterator[Pod]:
    """Yields each pod that was let go to the pools with no queue and that has no node yet."""
    return (pod for pod, release in _released(snapshot) if not release.pool and release.expressions)


def place_admitted(view: ClusterView, cluster: SimulatedCluster) -> list[tuple[str, Sequence[Pod]]]:
    """Puts each admitted pod on the node that was chosen for it, if any. Returns each job's pool and pods."""
    by_job: dict[tuple[str, object], list[Pod]] = {}
    for pod, release in admitted_pods(view.snapshot):
        if release.node:
            info = cluster.infos.get(release.node) if release.node in cluster.infos else None
            if info is None or info.cordoned or not is_ready(info.node):
                text = f"{display_name(pod)} was admitted to {release.node}, which is gone or takes no pods"
                view.warnings.add(f"{text}; delete the pod, so that its replacement takes a new turn")
            if info is None:
                continue
            cluster.move(pod, info, 1)
        by_job.setdefault((str(release.pool), view.gangs.of(pod) or pod_id(pod)), []).append(pod)
    return [(pool, pods) for (pool, _), pods in by_job.items()]


def _released(snapshot: Snapshot) -> Iterator[tuple[Pod, Release]]:
    unbound = (pod for pod in snapshot.pods.items if not node_of(pod) and is_active(pod))
    return ((pod, release) for pod in unbound if (release := release_of(pod)))
