"""Findings about nodes that can't do their work: they are unwell, left held, or lack a DaemonSet's pod."""

from collections.abc import Iterator, Sequence

from kubectl_pool.core import kinds
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.nodes.state import is_being_removed
from kubectl_pool.core.nodes.usage import NodeUsage
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.node_affinity import node_name_of
from kubectl_pool.core.pods.ports import host_ports
from kubectl_pool.core.pods.state import display_name, gates_of, is_active, is_ready, node_of
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member
from kubectl_pool.engine.pools.unusable import lost_devices
from kubectl_pool.engine.reports.findings.grouping import by_workload
from kubectl_pool.model.findings import Finding, FindingCode, finding
from kubectl_pool.model.hold import hold_on, hold_value
from kubectl_pool.model.messages import Message, NextStep, Step
from kubectl_pool.model.reports import Standing
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.text.wording import counted, listed, some_of


def node_findings(view: ClusterView, members: Sequence[Member]) -> Iterator[Finding]:
    staying = [node for node in view.snapshot.nodes.items if not is_being_removed(node)]
    yield from _not_ready(view)
    if view.snapshot.missing_field(kinds.NODE, ("status", "capacity")):
        view.warnings.add("the check for lost devices was left out, since the snapshot lacks the nodes' capacity")
    for node in filter(is_ready, staying):
        if lost := listed([f"{count} {name}" for name, count in lost_devices(node).items()]):
            text = f"it has {lost} that it does not offer; check the devices' health, and the device plugin's pod there"
            yield finding(FindingCode.DEVICES_LOST, "Node", "", name_of(node), text, None)
    yield from _daemons_kept_out(view, members)
    yield from _expired_holds(view.snapshot)


def _expired_holds(snapshot: Snapshot) -> Iterator[Finding]:
    for node in snapshot.nodes.items:
        if (hold := hold_on(node)) and hold.expires <= snapshot.now:
            if hold_value(node) is None:
                what = "has lost its taint, and still keeps autoscalers from removing it"
            else:
                what = f"expired at {hold.expires:%Y-%m-%dT%H:%M:%SZ} and still keeps pods off it"
            text = f"the hold of {hold.holder} {what}; the next reclaim clears it"
            yield finding(FindingCode.EXPIRED_HOLD, "Node", "", name_of(node), text, None)


def _not_ready(view: ClusterView) -> Iterator[Finding]:
    for pool in view.rules.pools.values():
        nodes = view.nodes_by_pool.get(pool.name, [])
        if names := [name_of(node) for node in nodes if not (is_ready(node) or is_being_removed(node))]:
            share = f"{len(names)} of its {counted(len(nodes), 'node')} {'is' if len(names) == 1 else 'are'}"
            text = f"{share} not ready: {some_of(names)}; see why with: "
            message = Message(text, NextStep(Step.DESCRIBE, f"node/{names[0]}"))
            yield finding(FindingCode.NODES_NOT_READY, "Pool", "", pool.name, message, pool.location)


def _daemons_kept_out(view: ClusterView, members: Sequence[Member]) -> Iterator[Finding]:
    waiting = [
        each
        for each in members
        if each.standing is Standing.SYSTEM and not (node_of(each.pod) or gates_of(each.pod)) and is_active(each.pod)
    ]
    nodes = {node.name: node for node in view.counts.node_usages()} if waiting else {}
    for group in by_workload(view, waiting):
        blocked = {
            node.name: guests
            for each in group.members
            if (node := nodes.get(node_name_of(each.pod["spec"].get("affinity")) or ""))
            and (guests := _guests_in_the_way(view, each.pod, node))
        }
        if blocked:
            names = some_of([display_name(pod) for pods in blocked.values() for pod in pods])
            text = (
                f"its pod can't start on {some_of(sorted(blocked))}, because guests hold what it needs: {names}; "
                "move a guest, or give this workload a PriorityClass that lets it preempt them"
            )
            yield group.finding(FindingCode.DAEMON_KEPT_OUT, text, None)


def _guests_in_the_way(view: ClusterView, daemon: Pod, node: NodeUsage) -> list[Pod]:
    """Returns the node's guests that hold what the pod lacks, if it would have all that it needs without them."""
    needs, ports = view.counts.least_room_for(daemon), host_ports(daemon)
    short = {name: amount - node.free(name) for name, amount in needs.items() if amount > max(node.free(name), 0)}

    def has_port(pod: Pod) -> bool:
        return any(port.clashes_with(other) for port in ports for other in host_ports(pod))

    is_guest = {display_name(pod): view.member(pod).standing.is_guest for pod in node.pods}
    guests = [pod for pod in node.pods if is_guest[display_name(pod)]]
    if any(has_port(pod) for pod in node.pods if not is_guest[display_name(pod)]) or any(
        sum(node.requests_of(pod).get(name, 0) for pod in guests) < amount for name, amount in short.items()
    ):
        return []
    return [pod for pod in guests if has_port(pod) or any(map(node.requests_of(pod).get, short))]
