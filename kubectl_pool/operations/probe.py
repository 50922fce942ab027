"""Finds out whether the installed admission policies act on pods, by sending the server one as a dry run."""

from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.enforce.probe import policies_at_work, probe_pod
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.model.enforcement import PoliciesAtWork


def probe(cluster: Cluster, membership: Membership) -> PoliciesAtWork | None:
    """Returns None if there is nothing to try, or no way to. In the second case it adds a warning."""
    installed = InstalledPolicies(membership).covering_all_pods
    if not installed or not isinstance(cluster, LiveCluster):
        return None
    namespaces = (cluster.namespace, "default", *map(namespace_of, membership.snapshot.pods.items))
    covered = (
        name for name in namespaces if not any(each.options and each.options.exempts(name) for each in installed)
    )
    said = ["every namespace that we know of is exempt"]
    admitted = None
    if namespace := next(covered, None):
        said.clear()
        try:
            admitted = Writer(cluster, dry_run=True).try_pod(probe_pod(namespace), said.append)
        except ClusterError as error:
            said.append(str(error))
    if (at_work := policies_at_work(admitted, said)) is None:
        membership.warnings.add(
            f"no pod could be tried as a dry run, to prove that the admission policies work: {said[-1]}"
        )
    return at_work
