"""Finds out whether the installed admission policies act on pods, by sending the server one as a dry run."""

from collections.abc import Iterable, Sequence

from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.enforce.probe import policies_at_work, probe_pod
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.model.enforcement import EnforceOptions, PoliciesAtWork

_MOST_NAMESPACES = 5


class Probe:
    """Tries a pod in one namespace after another, since a quota or another policy may refuse it in some."""

    def __init__(self, cluster: LiveCluster, namespaces: Iterable[str], options: Sequence[EnforceOptions]) -> None:
        """Namespaces that any of the options exempt are passed over."""
        self._writer = Writer(cluster, dry_run=True)
        known = dict.fromkeys((cluster.namespace, "default", *namespaces))
        covered = [name for name in known if not any(each.exempts(name) for each in (EnforceOptions(), *options))]
        self._namespaces = covered[:_MOST_NAMESPACES]
        self._refusal = "every namespace that we know of is exempt"

    def send(self) -> PoliciesAtWork | None:
        """Returns None if no pod could be tried, and `failure` then says why."""
        for namespace in self._namespaces:
            warnings: list[str] = []
            try:
                return policies_at_work(self._writer.try_pod(probe_pod(namespace), warnings.append), warnings)
            except ClusterError as error:
                self._refusal = str(error)
            if at_work := policies_at_work(None, warnings, self._refusal):
                return at_work
        return None

    @property
    def failure(self) -> str:
        return f"no pod could be tried as a dry run, to prove that the admission policies work: {self._refusal}"


def probe(cluster: Cluster, view: ClusterView) -> PoliciesAtWork | None:
    """Returns None if there is nothing to try, or no way to. In the second case it adds a warning."""
    installed = InstalledPolicies(view).covering_all_pods
    if not installed or not isinstance(cluster, LiveCluster):
        return None
    options = [each.options for each in installed if each.options]
    tried = Probe(cluster, map(namespace_of, view.snapshot.pods.items), options)
    if (at_work := tried.send()) is None:
        view.warnings.add(tried.failure)
    return at_work
