"""Which waiting pods could use their team's guarantee in a pool, whatever their home."""

from collections.abc import Iterable

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import Fields
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.nodes.usage import NODE_USAGE_FIELDS
from kubectl_pool.core.pods.state import gates_of, is_terminating
from kubectl_pool.engine.fit.node_filters import NodeSelectionFilter
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member
from kubectl_pool.engine.pools.unusable import reserving_taints
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.reports import Share, Standing


def want_for_waiting(needs: Needs) -> None:
    """Asks for what `waiting_for_guarantee` reads, beside what `Shares` does."""
    needs.want(
        kinds.POD,
        Fields.of("spec.nodeSelector", "spec.affinity.nodeAffinity", "spec.schedulingGates", "spec.tolerations"),
    )
    needs.want(kinds.NODE, NODE_USAGE_FIELDS | Fields.of("spec.taints"))


def waiting_for_guarantee(view: ClusterView, shares: Shares, members: Iterable[Member], pool: str) -> list[Member]:
    """Returns the waiting pods that would be Guaranteed in the pool, each if it were the next to be placed there.

    A pod of another home is left out if its own node selector, affinity and tolerations allow none of the pool's nodes.
    """
    by_team: dict[str, list[Member]] = {}
    for member in members:
        pod = member.pod
        is_waiting = member.standing is Standing.WAITING and not (gates_of(pod) or is_terminating(pod))
        if is_waiting and isinstance(team := shares.teams.of(pod).name, str):
            by_team.setdefault(team, []).append(member)
    groups = (group for of_team in by_team.values() for group in shares.as_groups(of_team))
    found = [each for each in groups if shares.would_be([member.pod for member in each], pool) is Share.GUARANTEED]
    nodes = [
        NodeInfo(node)
        for node in (view.snapshot.nodes.items if found else ())
        if view.pool_of_node(name_of(node)) == pool
    ]

    def wants_pool(member: Member) -> bool:
        selection = NodeSelectionFilter(member.pod)
        is_open = (not (any(selection.by_labels(info)) or reserving_taints(info.node, member.pod)) for info in nodes)
        return member.home == pool or any(is_open)

    return [member for group in found if any(map(wants_pool, group)) for member in group]
