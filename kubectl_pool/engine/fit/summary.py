"""Sums up where a pod fits and why it does not fit elsewhere, with the nodes grouped by reason."""

from collections.abc import Sequence

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.ordering import natural_key
from kubectl_pool.core.requests import add_to, quantity_text
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause, Reason, verdict
from kubectl_pool.engine.pools.accounting import Accounting
from kubectl_pool.engine.pools.membership import Membership, PoolName
from kubectl_pool.model.explanation import NodeFit, ReasonGroup

ReasonsByNode = list[tuple[NodeInfo, list[Reason]]]


def reasons_by_node(fit: Fit, nodes: Sequence[NodeInfo]) -> ReasonsByNode:
    return [(info, fit.reasons(info)) for info in sorted(nodes, key=lambda info: natural_key(info.name))]


def node_fits(found: ReasonsByNode, fit: Fit, home: PoolName, membership: Membership) -> list[NodeFit]:
    """Returns, for each node, whether the pod fits it, why not, and what its standing would be there."""
    fits = []
    for info, reasons in found:
        pool = membership.pool_of_node(info.name)
        standing = membership.standing_on(fit.pod, home, pool)
        fits.append(NodeFit(info.name, pool, verdict(reasons), list(map(str, reasons)), standing))
    return fits


def group_by_reason(found: ReasonsByNode, home: PoolName, membership: Membership) -> list[ReasonGroup]:
    """Returns each reason with its nodes. What is unknown about a node that is ruled out anyway is left out."""
    groups: dict[Reason, ReasonsByNode] = {}
    for info, reasons in found:
        for reason in [each for each in reasons if each.certain] or reasons:
            groups.setdefault(reason._replace(detail=""), []).append((info, reasons))
    return [
        ReasonGroup(_sentence(reason, groups[reason], home, membership), [info.name for info, _ in groups[reason]])
        for reason in sorted(groups, key=Reason.sort_key)
    ]


def _sentence(reason: Reason, group: ReasonsByNode, home: PoolName, membership: Membership) -> str:
    if reason.cause is Cause.RESOURCES:
        return "; ".join([reason.text, *_shortage(reason.subject, group, home, membership)])
    details = {each.detail for _, reasons in group for each in reasons if each.text == reason.text}
    first, *others = sorted(details, key=natural_key)
    return str(reason._replace(detail=f"for example, {first}" if others else first))


def _shortage(resource: str, group: ReasonsByNode, home: PoolName, membership: Membership) -> list[str]:
    """Says how much of the resource is free at most, and how much is lent.

    It looks at the nodes that lack only room, if there are any, since room on a node that is ruled out is of no use.
    """
    having = [(info, reasons) for info, reasons in group if info.allocatable.get(resource)]
    if not having:
        return ["these nodes have none"]
    only_room = [each for each in having if all(r.cause in (Cause.RESOURCES, Cause.UNKNOWN) for r in each[1])]
    nodes = [info for info, _ in only_room or having]
    best = max(nodes, key=lambda info: info.free(resource))
    at_most = "" if membership.snapshot.pods.complete else "at most "
    parts = [f"the most free is {at_most}{quantity_text(resource, max(best.free(resource), 0))}, on {best.name}"]

    lent: dict[str, int] = {}
    at_home = [info for info in nodes if isinstance(home, str) and membership.pool_of_node(info.name) == home]
    for account in Accounting(membership, at_home).by_node.values():
        add_to(lent, {borrower: held.get(resource, 0) for borrower, held in account.lent(home).items()})
    for borrower, amount in sorted(lent.items()):
        if amount:
            text = quantity_text(resource, amount)
            parts.append(f"{text} {'is' if text == '1' else 'are'} lent to {borrower}")
    return parts
