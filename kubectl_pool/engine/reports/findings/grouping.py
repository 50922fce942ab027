"""Groups pods by workload, so that the replicas of one workload give one finding and not one each."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member
from kubectl_pool.model.findings import Finding, FindingCode, finding
from kubectl_pool.model.messages import Message
from kubectl_pool.model.rules import Location
from kubectl_pool.text.wording import counted


class Replicas(NamedTuple):
    """Some pods of one workload."""

    kind: str
    namespace: str
    name: str
    members: list[Member]

    @property
    def first(self) -> Member:
        return self.members[0]

    @property
    def pods(self) -> str:
        return counted(len(self.members), "pod")

    def finding(self, code: FindingCode, message: str | Message, rule: Location | None) -> Finding:
        return finding(code, self.kind, self.namespace, self.name, message, rule)


def by_workload(view: ClusterView, members: Iterable[Member]) -> Iterator[Replicas]:
    """Groups the pods by their workload. A pod with no controller is a group of its own."""
    groups: dict[Hashable, Replicas] = {}
    for member in members:
        owner = view.ownership.workload_of(member.pod)
        identity = (
            (owner["kind"], namespace_of(member.pod), owner["name"])
            if owner
            else ("Pod", namespace_of(member.pod), name_of(member.pod))
        )
        groups.setdefault(identity, Replicas(*identity, [])).members.append(member)
    return iter(groups.values())
