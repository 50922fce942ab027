"""Which waiting pods could use their team's guarantee in a pool, whatever their home."""

from collections.abc import Iterable

from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.pods.state import is_terminating
from kubectl_pool.engine.fit.empty_nodes import EmptyNodes
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.model.queue import gates_in_the_way
from kubectl_pool.model.reports import Share, Standing


def waiting_for_guarantee(view: ClusterView, shares: Shares, members: Iterable[Member], pool: str) -> list[Member]:
    """Returns the waiting pods that would be Guaranteed in the pool, each if it were the next to be placed there.

    A pod of another home is left out if none of the pool's nodes could run it, however empty.
    """
    by_team, has_queue = dict[str, list[Member]](), view.rules.pools[pool].queue is not None
    for member in members:
        pod = member.pod
        is_waiting = member.standing is Standing.WAITING and not (
            gates_in_the_way(pod, has_queue=has_queue) or is_terminating(pod)
        )
        if is_waiting and isinstance(team := shares.teams.of(pod).name, str):
            by_team.setdefault(team, []).append(member)
    groups = (group for of_team in by_team.values() for group in shares.as_groups(of_team))
    found = [each for each in groups if shares.would_be([member.pod for member in each], pool) is Share.GUARANTEED]
    if not found:
        return []
    nodes, names = EmptyNodes(view.counts), list(map(name_of, view.nodes_by_pool.get(pool, ())))
    wanting = (group for group in found if any(m.home == pool or nodes.could_any_run(m.pod, names) for m in group))
    return [member for group in wanting for member in group]
