"""What a pin applies to: the workload that an object stands for, and why some can't take one."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import controller_of, name_of, namespace_of
from kubectl_pool.core.objects import Object, Pod, Workload
from kubectl_pool.core.ordering import natural_key
from kubectl_pool.core.pods import is_finished, is_mirror, is_terminating
from kubectl_pool.core.templates import borrowed_template, template_of
from kubectl_pool.core.workloads import CHILD_KIND
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.snapshot import Snapshot

WORKLOAD_KINDS = (*kinds.BUILT_IN_WORKLOADS, *kinds.CUSTOM_WORKLOADS)


class Subject(NamedTuple):
    workload: Workload
    """Or a pod, where no template stands above it."""
    named: bool
    """What can't be pinned is refused if the user named it, and skipped if only a policy reached it."""
    obstacle: str | None = None


def named_subjects(objects: Iterable[Any], ownership: Ownership) -> list[Subject]:
    tops = (ownership.highest_template_owner(obj) or ownership.template_holder(obj) for obj in objects)
    return [Subject(top, True, _obstacle(top, ownership)) for top in {_identity(top): top for top in tops}.values()]


def all_subjects(snapshot: Snapshot, ownership: Ownership, selected: Callable[[Object], bool]) -> list[Subject]:
    """Every workload that stands for itself, and every unfinished pod that has no workload."""
    subjects = []
    for kind, listing in snapshot.listings.items():
        for obj in listing.items:
            is_candidate = not is_finished(obj) if kind == kinds.POD else template_of(obj)
            if not is_candidate or not selected(obj) or ownership.highest_template_owner(obj):
                continue
            if ownership.owner_chain(obj).cut not in WORKLOAD_KINDS:  # else the report already says what it lacks
                subjects.append(Subject(obj, False, _obstacle(obj, ownership)))
    return sorted(subjects, key=lambda subject: _identity(subject.workload))


def manifest_subject(obj: Workload, *, named: bool, has_twin: bool) -> Subject:
    """Of a manifest, where nothing has an owner or has started unless it was printed from a cluster."""
    kind, obstacle = kind_of(obj), None
    needed = (
        value_at(template_of(obj), "spec", "restartPolicy")
        if kind.group == "batch"
        else value_at(obj, "spec", "selector")
    )
    is_unlabelled = kind.group == "apps" and not value_at(template_of(obj), "metadata", "labels")
    if kind == kinds.POD:
        obstacle = "it is a pod, not a workload"
    elif (owner := controller_of(obj)) and kind_of(owner) in WORKLOAD_KINDS:
        obstacle = f"it stands for its owner, {kind_of(owner)}/{owner['name']}"
    elif kind == kinds.JOB and value_at(obj, "status", "startTime"):
        obstacle = "it has started, and a Job's template is then fixed"
    elif not needed and (has_twin or is_unlabelled):
        obstacle = (
            "it looks like a Kustomize patch, in which a pin would replace the base's own tolerations and affinity"
        )
    return Subject(obj, named, obstacle)


def as_pod(subject: Workload) -> Pod:
    return cast(Pod, subject)


def _identity(obj: Object) -> tuple[str, str, str]:
    return namespace_of(obj), str(kind_of(obj)), natural_key(name_of(obj))


def _obstacle(obj: Workload, ownership: Ownership) -> str | None:
    kind, owner_chain = kind_of(obj), ownership.owner_chain(obj)
    if kind == kinds.POD and is_mirror(as_pod(obj)):
        return "it is a static pod; change its manifest on the node"
    if owner_chain.cut in WORKLOAD_KINDS or (owner_chain.cut and kind in (kinds.POD, *CHILD_KIND.values())):
        return (
            f"it stands for its owner {owner_chain.cut}/{owner_chain.references[-1]['name']}, which could not be read"
        )
    for each in (obj, *owner_chain.owners):
        if (borrowed := borrowed_template(each)) and ownership.template_holder(each) is each:
            return f"its template is in {borrowed.kind}/{borrowed.name}, which is missing or could not be read"
    if kind == kinds.POD:
        return "it has no workload to pin; recreate it with the affinity or, while it is Pending, use --pod-only"
    if not template_of(obj):
        return "it has no pod template at spec.template; name a workload or one of its pods"
    if is_terminating(obj):
        return "it is being deleted"
    if kind == kinds.JOB and (not value_at(obj, "spec", "suspend") or value_at(obj, "status", "startTime")):
        return "a Job's template is fixed once it starts; create it with spec.suspend: true, pin it, then resume it"
    return None
