"""Which pods `list` and `sort` show, and what they say of each."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from kubectl_pool.core import kinds
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.node_affinity import node_name_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, is_active, is_responsible_for, node_of, phase_of, pod_priority
from kubectl_pool.core.ports import host_ports
from kubectl_pool.core.services import pod_services
from kubectl_pool.engine.pools.membership import Member, Membership
from kubectl_pool.model.policy import Expression, ExpressionError
from kubectl_pool.model.reports import UNKNOWN, PodItem, Standing, Unknown
from kubectl_pool.model.snapshot import Snapshot


@dataclass(frozen=True)
class PodFilter:
    """Every field must hold; the values within one are alternatives. An empty field sets no condition."""

    pools: Collection[str] = ()
    standings: Collection[Standing] = ()
    nodes: Collection[str] = ()
    scheduler: str | None = None
    active: bool = False
    where: Expression | None = None

    def select(self, membership: Membership, pods: Iterable[Pod]) -> Iterator[Member]:
        for pod in pods:
            if self._admits(pod, membership):
                member = membership.member(pod)
                if _among(member.pool, self.pools) and _among(member.standing, self.standings):
                    yield member

    def _admits(self, pod: Pod, membership: Membership) -> bool:
        if (self.active and not is_active(pod)) or not _among(node_of(pod), self.nodes):
            return False
        if self.scheduler and not is_responsible_for(self.scheduler, pod):
            return False
        try:
            return self.where is None or membership.matching.usable(self.where).holds(pod)
        except ExpressionError as error:
            membership.warnings.add(f"--where failed on pod {display_name(pod)}, which is left out: {error}", "--where")
            return False


def _among(value: object, wanted: Collection[object]) -> bool:
    return not wanted or value in wanted


def pod_item(member: Member, **more: Any) -> PodItem:
    pod = member.pod
    return PodItem(
        namespace_of(pod),
        name_of(pod),
        node_of(pod),
        phase_of(pod),
        pod_priority(pod),
        member.home,
        member.host,
        member.standing,
        **more,
    )


def services_of(snapshot: Snapshot, pod: Pod) -> list[str] | Unknown:
    services, namespace = snapshot.of(kinds.SERVICE), namespace_of(pod)
    return (
        sorted(map(name_of, pod_services(services.within(namespace), pod))) if services.covers(namespace) else UNKNOWN
    )


def wide_fields(membership: Membership, pod: Pod) -> dict[str, Any]:
    return {
        "workload": membership.ownership.workload_name(pod),
        "services": services_of(membership.snapshot, pod),
        "host_ports": [str(port) for port in host_ports(pod)],
        "pinned_to": node_name_of(pod.get("spec", {}).get("affinity")),
    }
