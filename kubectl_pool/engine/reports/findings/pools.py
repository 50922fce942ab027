"""Findings about pools, their nodes and their pods."""

from collections.abc import Iterable, Iterator, Sequence

from kubectl_pool.core import kinds
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import (
    DEFAULT_SCHEDULER,
    gates_of,
    is_responsible_for,
    is_system_critical,
    node_of,
    pod_priority,
)
from kubectl_pool.core.workloads.kind import Lifetime
from kubectl_pool.core.workloads.table import workload_kind_of
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.fit.empty_nodes import EmptyNodes
from kubectl_pool.engine.pin_spec.admission_additions import was_left_no_node
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member, Tie, ties_among
from kubectl_pool.engine.pools.growth import Growth
from kubectl_pool.engine.queue.misspelt import missing_from_pool
from kubectl_pool.engine.reports.findings.grouping import Replicas, by_workload
from kubectl_pool.engine.reports.findings.unused_matchers import unused_matchers
from kubectl_pool.engine.teams.amounts import PoolSizes
from kubectl_pool.model.findings import Finding, FindingCode, finding
from kubectl_pool.model.messages import Message, NextStep, Step
from kubectl_pool.model.reports import Standing
from kubectl_pool.model.rules import Pool, Reclaim
from kubectl_pool.text.wording import counted


def queue_findings(view: ClusterView) -> Iterator[Finding]:
    for pool, queue in view.rules.queues.items():
        for text in missing_from_pool(view, PoolSizes(view), pool):
            yield finding(FindingCode.RESOURCE_NOT_IN_POOL, "Pool", "", pool, text, queue.location)


def pool_findings(
    view: ClusterView, members: Sequence[Member], templates: Iterable[Pod], installed: InstalledPolicies
) -> Iterator[Finding]:
    yield from _trespassers(view, members)
    yield from _ties(view, members)
    pods = [*(member.pod for member in members), *templates]
    yield from unused_matchers(view, view.index, view.matching.matches, pods)
    by_pool: dict[object, list[Member]] = {}
    for member in members:
        by_pool.setdefault(member.pool, []).append(member)
    growth, empty_nodes = Growth(view), EmptyNodes(view.counts)
    for pool in view.rules.pools.values():
        if pool.name not in view.nodes_by_pool and view.snapshot.nodes.complete and not growth.new_nodes(pool.name):
            growth.warn_if_unread()
            message = "it has no nodes; check its selector and precedence or, if it grows from zero, give it newNodes"
            yield finding(FindingCode.EMPTY_POOL, "Pool", "", pool.name, message, pool.location)
        yield from _unclaimed(view, pool, by_pool.get(pool.name, []), installed)
        yield from _guests(view, pool, by_pool.get(pool.name, []))
        yield from _owners_waiting(view, pool, by_pool.get(pool.name, []), empty_nodes)
    for group in by_workload(view, (each for each in members if each.standing is Standing.UNKNOWN)):
        yield group.finding(FindingCode.UNKNOWN, f"the standing of {group.pods} can't be told; see the warnings", None)


def _trespassers(view: ClusterView, members: Sequence[Member]) -> Iterator[Finding]:
    pools = view.rules.pools
    for group in by_workload(view, (each for each in members if each.standing is Standing.TRESPASSING)):
        home, host = pools[str(group.first.home)], group.first.host
        hosts = sorted(
            {f'pool "{each.host}"' if each.host is not None else "a node in no pool" for each in group.members}
        )
        may_leave = home.borrow_from is None or host in home.borrow_from
        rule, field = (pools[str(host)], "lendTo") if may_leave else (home, "borrowFrom")
        message = (
            f'its home is pool "{home.name}", but it has {group.pods} on {" and ".join(hosts)}; '
            f'{_way_home(view, group)}, or allow that in the {field} of "{rule.name}"'
        )
        yield group.finding(FindingCode.TRESPASSING, message, rule.location)


def _way_home(view: ClusterView, group: Replicas) -> str:
    """A pin does not reach a pod that has no template, nor the pods of a job that has started."""
    if group.kind == kinds.POD.kind:
        return "create it again with a node affinity for its pool"
    workload = view.ownership.highest_template_owner(group.first.pod)
    if workload is None:
        return "give its pods a node affinity for its pool"
    if workload_kind_of(workload).lifetime is Lifetime.UNTIL_COMPLETE:
        return "a job that has started can't be moved, so give its next run a node affinity for its pool"
    return "pin it to its pool"


def _ties(view: ClusterView, members: Sequence[Member]) -> Iterator[Finding]:
    def message(tie: Tie) -> str:
        winner, loser = tie
        return f'pools "{winner.name}" and "{loser.name}" tie for it, and the first wins by name; set a precedence'

    for node, pools in view.pools_by_node.items():
        for tie in ties_among(pools)[:1]:
            yield finding(FindingCode.PRECEDENCE_TIE, "Node", "", node, message(tie), tie.loser.location)
    for group in by_workload(view, (each for each in members if each.tie)):
        assert group.first.tie
        yield group.finding(FindingCode.PRECEDENCE_TIE, message(group.first.tie), group.first.tie.loser.location)


def _unclaimed(
    view: ClusterView, pool: Pool, members: Sequence[Member], installed: InstalledPolicies
) -> Iterator[Finding]:
    unclaimed = (each for each in members if each.standing is Standing.UNCLAIMED)
    for group in by_workload(view, (each for each in unclaimed if installed.forbids(each.pod, None, pool.name))):
        lends = "only to other pools" if pool.lend_to else "to nobody"
        message = (
            f'it has no home, but has {group.pods} on pool "{pool.name}", which lends {lends}; '
            "add it to the pods of a Pool, or move it"
        )
        yield group.finding(FindingCode.UNCLAIMED_ON_CLOSED_POOL, message, pool.location)


def _guests(view: ClusterView, pool: Pool, members: Sequence[Member]) -> Iterator[Finding]:
    owners = [pod_priority(each.pod) for each in members if each.standing in (Standing.OWN, Standing.WAITING)]
    lowest = min(owners, default=None)
    # A system-critical pod, such as CoreDNS, is meant to preempt.
    able = (
        each
        for each in _borrowers(members)
        if each.pod["spec"].get("preemptionPolicy") != "Never" and not is_system_critical(each.pod)
    )
    for group in by_workload(view, (each for each in able if lowest is not None and pod_priority(each.pod) > lowest)):
        message = (
            f'its priority, {pod_priority(group.first.pod)}, lets it preempt pods of pool "{pool.name}", whose lowest '
            f"is {lowest}; give it a lower PriorityClass, or one with preemptionPolicy: Never"
        )
        yield group.finding(FindingCode.BORROWER_CAN_PREEMPT, message, pool.location)


def _owners_waiting(view: ClusterView, pool: Pool, members: Sequence[Member], nodes: EmptyNodes) -> Iterator[Finding]:
    guests = _borrowers(members)
    hosts = {node_of(each.pod) for each in guests}
    waiting = [
        each
        for each in members
        if each.standing is Standing.WAITING and not (gates_of(each.pod) or was_left_no_node(each.pod))
    ]
    for group in by_workload(view, waiting if guests else ()):
        pod = group.first.pod
        text = (
            f'it has {group.pods} waiting, while pool "{pool.name}" hosts {counted(len(guests), "pod")} of other pools'
        )
        explain = NextStep(Step.EXPLAIN, f"pod/{name_of(pod)}", group.namespace)
        if not nodes.could_any_run(pod, hosts):
            advised = Message(f"{text}, though on no node that could run it; see: ", explain)
        elif not is_responsible_for(DEFAULT_SCHEDULER, pod):
            advised = Message(f"{text}; reclaim does not serve its scheduler, so add nodes or move the guests")
        elif pool.reclaim is Reclaim.NEVER:
            advised = Message(f"{text}; the pool has reclaim: Never, so add nodes or move the guests")
        else:
            advised = Message(f"{text}; to see why, and whether reclaim could help, run: ", explain)
        yield group.finding(FindingCode.OWNERS_WAITING, advised, pool.location)


def _borrowers(members: Sequence[Member]) -> list[Member]:
    """Returns the guests that have another pool as their home."""
    return [each for each in members if each.standing.is_guest and each.home is not None]
