"""Findings about what `check` could not read, so that a cluster never passes because we could not see it."""

from collections.abc import Iterator

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.model.findings import Finding, FindingCode, finding


def unreadable_findings(view: ClusterView) -> Iterator[Finding]:
    """Yields a finding for each kind that could not be read in full, and whose objects could hide an error."""
    snapshot = view.snapshot
    for kind in _kinds_that_are_judged(view):
        if snapshot.lacks_any([kind]) and (unreadable := snapshot.of(kind).unreadable):
            text = f"not all {unreadable.resource} could be read, so errors may have been missed: {unreadable.reason}"
            yield finding(FindingCode.UNREADABLE, kind.kind, "", "", text, None)


def _kinds_that_are_judged(view: ClusterView) -> list[GroupKind]:
    """Namespaces and Services are read only if a matcher needs them. A pin may be missing from any pod's workload."""
    pods = view.snapshot.pods.items if view.rules.pins else ()
    owners = {kind for pod in pods if (kind := view.ownership.owner_chain(pod).unread)}
    return [kinds.POD, kinds.NODE, kinds.NAMESPACE, kinds.SERVICE, *sorted(owners - {kinds.POD, kinds.NODE})]
