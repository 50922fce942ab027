"""Sums up where a pod fits and why it does not fit elsewhere, with the nodes grouped by reason."""

from collections.abc import Iterable, Sequence

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.pods.ordering import natural_key
from kubectl_pool.core.pods.requests import add_to, quantity_text
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause, Reason, verdict
from kubectl_pool.engine.pools.accounting import Accounting
from kubectl_pool.engine.pools.cluster_view import ClusterView, PoolName
from kubectl_pool.model.explanation import NodeFit, ReasonGroup
from kubectl_pool.text.wording import listed

ReasonsByNode = list[tuple[NodeInfo, list[Reason]]]


def reasons_by_node(fit: Fit, nodes: Sequence[NodeInfo]) -> ReasonsByNode:
    return [(info, fit.reasons(info)) for info in sorted(nodes, key=lambda info: natural_key(info.name))]


def node_fits(found: ReasonsByNode, fit: Fit, home: PoolName, view: ClusterView) -> list[NodeFit]:
    """Returns, for each node, whether the pod fits it, why not, and what its standing would be there."""
    fits = []
    for info, reasons in found:
        pool = view.pool_of_node(info.name)
        standing = view.standing_on(fit.pod, home, pool)
        fits.append(NodeFit(info.name, pool, verdict(reasons), list(map(str, reasons)), standing))
    return fits


def group_by_reason(found: ReasonsByNode, fit: Fit, home: PoolName, view: ClusterView) -> list[ReasonGroup]:
    """Returns each reason with its nodes. What is unknown about a node that is ruled out anyway is left out."""
    groups: dict[Reason, ReasonsByNode] = {}
    for info, reasons in found:
        for reason in [each for each in reasons if each.certain] or reasons:
            groups.setdefault(reason._replace(detail=""), []).append((info, reasons))

    def sentence(reason: Reason, group: ReasonsByNode) -> str:
        if reason.cause is not Cause.RESOURCES:
            return with_example(reason, (each for _, reasons in group for each in reasons))
        if not any(info.allocatable.get(reason.subject) for info, _ in group):
            return f"{reason.text}; these nodes have none"
        nodes = [info for info, reasons in group if _could_otherwise_take(fit, info, reasons, reason.subject)]
        return shortage(reason, nodes, home, view) if nodes else reason.text

    return [
        ReasonGroup(sentence(reason, groups[reason]), [info.name for info, _ in groups[reason]])
        for reason in sorted(groups, key=Reason.sort_key)
    ]


def with_example(reason: Reason, of_nodes: Iterable[Reason]) -> str:
    """Returns a reason that several nodes share, with what is particular to the first of them."""
    first, *others = sorted({each.detail for each in of_nodes if each.text == reason.text}, key=natural_key)
    return str(reason._replace(detail=f"for example, {first}" if others else first))


def shortage(reason: Reason, nodes: Sequence[NodeInfo], home: PoolName, view: ClusterView) -> str:
    """Says how much of the resource is free at most on these nodes, and how much is lent."""
    resource = reason.subject
    best = max(nodes, key=lambda info: info.free(resource))
    at_most = "" if view.snapshot.pods.complete else "at most "
    parts = [f"the most free is {at_most}{quantity_text(resource, max(best.free(resource), 0))}, on {best.name}"]
    parts += (lent_text(resource, amount, [borrower]) for borrower, amount in lent(resource, nodes, home, view).items())
    return "; ".join([reason.text, *parts])


def lent(resource: str, nodes: Sequence[NodeInfo], home: PoolName, view: ClusterView) -> dict[str, int]:
    """Returns how much each other pool holds of the resource on those of the nodes that are in the home."""
    amounts: dict[str, int] = {}
    at_home = [info for info in nodes if isinstance(home, str) and view.pool_of_node(info.name) == home]
    for account in Accounting(view, at_home).by_node.values():
        add_to(amounts, {borrower: held.get(resource, 0) for borrower, held in account.lent(home).items()})
    return {borrower: amount for borrower, amount in sorted(amounts.items()) if amount}


def lent_text(resource: str, amount: int, borrowers: Sequence[str]) -> str:
    text = quantity_text(resource, amount)
    return f"{text} {'is' if text == '1' else 'are'} lent to {listed(borrowers)}"


def _could_otherwise_take(fit: Fit, info: NodeInfo, reasons: Sequence[Reason], resource: str) -> bool:
    """Whether the node has the resource, lacks only room, and is large enough in every other resource."""
    is_large_enough = all(
        n <= info.allocatable.get(name, 0) for name, n in fit.resources.needs.items() if name != resource
    )
    lacks_only_room = all(each.cause in (Cause.RESOURCES, Cause.UNKNOWN) for each in reasons)
    return bool(info.allocatable.get(resource)) and is_large_enough and lacks_only_room
