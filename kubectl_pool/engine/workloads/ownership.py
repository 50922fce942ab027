"""Who controls what: the chain from a pod up to its highest owner."""

from typing import NamedTuple

from kubectl_pool.core.kinds import ARGO_ROLLOUT, BUILT_IN_WORKLOADS, NODE, GroupKind, kind_of
from kubectl_pool.core.metadata import controller_of, name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Object, OwnerReference, Workload
from kubectl_pool.core.templates import borrowed_template, template_of
from kubectl_pool.core.workloads import CHILD_KIND
from kubectl_pool.model.reports import UNKNOWN, Unknown
from kubectl_pool.model.snapshot import Snapshot


class OwnerChain(NamedTuple):
    """An object's controllers, nearest first."""

    references: tuple[OwnerReference, ...] = ()
    owners: tuple[Workload, ...] = ()
    """The objects behind the references. The last is missing if it is gone or was not read."""
    cut: GroupKind | None = None
    """The kind of the last reference, if it was not read: more owners may stand above it."""

    def may_continue_to(self, kind: GroupKind | None) -> bool:
        """Whether an owner of this kind could stand above the cut. Kubernetes' own kinds own only what they make."""
        return self.cut is not None and (kind not in BUILT_IN_WORKLOADS or CHILD_KIND.get(kind) == self.cut)


class Ownership:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._chains: dict[tuple[str, str, str], OwnerChain] = {}

    def owner_chain(self, obj: Object) -> OwnerChain:
        reference = controller_of(obj)
        if reference is None:
            return OwnerChain()
        key = namespace_of(obj), reference["name"], reference["uid"] or reference["kind"]
        if key not in self._chains:
            self._chains[key] = OwnerChain()  # ends a cycle of owners
            self._chains[key] = self._chain_from(reference, namespace_of(obj))
        return self._chains[key]

    def workload_of(self, obj: Object) -> OwnerReference | None:
        """The controller, or the Deployment or CronJob that works through it, as far as we can see."""
        references = self.owner_chain(obj).references
        if not references or kind_of(references[0]) == NODE:
            return None
        return references[:2][-1] if kind_of(references[0]) in CHILD_KIND.values() else references[0]

    def workload_name(self, obj: Object) -> str | Unknown | None:
        """As `TYPE/NAME`."""
        if not (workload := self.workload_of(obj)):
            return None
        kind = kind_of(workload)
        return (
            UNKNOWN
            if kind in CHILD_KIND.values() and kind == self.owner_chain(obj).cut
            else f"{kind}/{workload['name']}"
        )

    def highest_template_owner(self, obj: Object) -> Workload | None:
        holders = map(self.template_holder, reversed(self.owner_chain(obj).owners))
        return next((holder for holder in holders if template_of(holder)), None)

    def template_holder(self, workload: Workload) -> Workload:
        """The workload itself, unless it borrows its template from another, as an Argo Rollout can."""
        if borrowed := borrowed_template(workload):
            return self._snapshot.of(borrowed.kind).get(borrowed.name, namespace_of(workload)) or workload
        return workload

    def driver(self, workload: Workload) -> Workload:
        """What makes pods from the workload's template: the workload itself, or the Rollout that borrows it."""
        rollouts: list[Workload] = self._snapshot.of(ARGO_ROLLOUT).within(namespace_of(workload))
        for rollout in rollouts:
            if borrowed_template(rollout) == (kind_of(workload), name_of(workload)):
                return rollout
        return workload

    def _chain_from(self, reference: OwnerReference, namespace: str) -> OwnerChain:
        listing = self._snapshot.of(kind_of(reference))
        owner = listing.get(reference["name"], namespace) or listing.get(reference["name"])
        if owner is None or uid_of(owner) != reference["uid"]:
            return OwnerChain((reference,), (), None if listing.covers(namespace) else kind_of(reference))
        above = self.owner_chain(owner)
        return OwnerChain((reference, *above.references), (owner, *above.owners), above.cut)
