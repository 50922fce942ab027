"""What a pin applies to: the workload that an object stands for, and why some can't take a pin."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import controller_of, name_of, namespace_of
from kubectl_pool.core.objects import Object, Pod, Workload
from kubectl_pool.core.ordering import natural_key
from kubectl_pool.core.pods import is_finished, is_mirror, is_terminating
from kubectl_pool.core.templates import referenced_template, template_of
from kubectl_pool.core.workload_kind import Lifetime
from kubectl_pool.core.workload_kinds import CHILD_KINDS, KNOWN_WORKLOADS, workload_kind_of
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.messages import Hint
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.snapshot import Snapshot


class Subject(NamedTuple):
    """An object that `pin` or `unpin` has to decide on."""

    workload: Workload
    """The workload to pin. It is a pod only if no workload with a template controls that pod."""
    named: bool
    """Whether the user named it. What can't be pinned is refused if so, and is otherwise skipped."""
    obstacle: Refusal | None = None
    """Why it can't take any pin."""


def named_subjects(objects: Iterable[Any], ownership: Ownership) -> list[Subject]:
    """Returns the workloads that the objects stand for, each once. A pod or a ReplicaSet stands for its owner."""
    tops = (ownership.highest_template_owner(obj) or ownership.template_holder(obj) for obj in objects)
    return [Subject(top, True, _obstacle(top, ownership)) for top in {_sort_key(top): top for top in tops}.values()]


def all_subjects(snapshot: Snapshot, ownership: Ownership, selected: Callable[[Object], bool]) -> list[Subject]:
    """Returns every selected workload that no other controls, and every unfinished pod that has no workload."""
    subjects = []
    for kind, listing in snapshot.listings.items():
        for obj in listing.items:
            is_candidate = not is_finished(obj) if kind == kinds.POD else template_of(obj)
            if not is_candidate or not selected(obj) or ownership.highest_template_owner(obj):
                continue
            # If a known kind of owner could not be read, the report says so once, and not for each of its pods.
            if ownership.owner_chain(obj).unread not in KNOWN_WORKLOADS:
                subjects.append(Subject(obj, False, _obstacle(obj, ownership)))
    return sorted(subjects, key=lambda subject: _sort_key(subject.workload))


def manifest_subject(obj: Workload, *, named: bool, has_twin: bool) -> Subject:
    """Returns the subject for an object in a manifest. `has_twin` says that the files hold another of its name."""
    return Subject(obj, named, _manifest_obstacle(obj, has_twin=has_twin))


def as_pod(subject: Workload) -> Pod:
    return cast(Pod, subject)


def _sort_key(obj: Object) -> tuple[str, str, str]:
    return namespace_of(obj), str(kind_of(obj)), natural_key(name_of(obj))


def _obstacle(obj: Workload, ownership: Ownership) -> Refusal | None:
    kind, chain = kind_of(obj), ownership.owner_chain(obj)
    if kind == kinds.POD and is_mirror(as_pod(obj)):
        return Refusal(RefusalCode.STATIC_POD, "it is a static pod; change its manifest on the node")
    if chain.unread in KNOWN_WORKLOADS or (chain.unread and kind in (kinds.POD, *CHILD_KINDS)):
        text = f"it stands for its owner {chain.unread}/{chain.references[-1]['name']}, which could not be read"
        return Refusal(RefusalCode.OWNER_UNREADABLE, text)
    for each in (obj, *chain.owners):
        if (reference := referenced_template(each)) and ownership.template_holder(each) is each:
            text = f"its template is in {reference.kind}/{reference.name}, which is missing or could not be read"
            return Refusal(RefusalCode.TEMPLATE_UNREADABLE, text)
    if kind == kinds.POD:
        text = "it has no workload to pin; recreate it with the affinity"
        return Refusal(RefusalCode.BARE_POD, text, Hint.PIN_POD_ITSELF)
    if not template_of(obj):
        text = "it has no pod template at spec.template; name a workload or one of its pods"
        return Refusal(RefusalCode.NO_TEMPLATE, text)
    if is_terminating(obj):
        return Refusal(RefusalCode.TERMINATING, "it is being deleted")
    if _runs_once(obj) and (not value_at(obj, "spec", "suspend") or value_at(obj, "status", "startTime")):
        text = "a Job's template is fixed once it starts; create it with spec.suspend: true, pin it, then resume it"
        return Refusal(RefusalCode.JOB_STARTED, text)
    return None


def _manifest_obstacle(obj: Workload, *, has_twin: bool) -> Refusal | None:
    """An object in a manifest has an owner, or has started, only if it was printed from a cluster."""
    if kind_of(obj) == kinds.POD:
        return Refusal(RefusalCode.BARE_POD, "it is a pod, not a workload")
    if (owner := controller_of(obj)) and kind_of(owner) in KNOWN_WORKLOADS:
        return Refusal(RefusalCode.OWNED_BY_WORKLOAD, f"it stands for its owner, {kind_of(owner)}/{owner['name']}")
    if _runs_once(obj) and value_at(obj, "status", "startTime"):
        return Refusal(RefusalCode.JOB_STARTED, "it has started, and a Job's template is then fixed")
    if _looks_like_a_patch(obj, has_twin=has_twin):
        text = "it looks like a Kustomize patch, in which a pin would replace the base's own tolerations and affinity"
        return Refusal(RefusalCode.KUSTOMIZE_PATCH, text)
    return None


def _runs_once(obj: Workload) -> bool:
    return workload_kind_of(obj).lifetime is Lifetime.UNTIL_COMPLETE


def _looks_like_a_patch(obj: Workload, *, has_twin: bool) -> bool:
    """Whether it lacks a field that a whole workload needs, and another sign points to a patch too."""
    template = template_of(obj)
    if workload_kind_of(obj).lifetime is Lifetime.CONTINUOUS:
        is_unlabelled = kind_of(obj).group == "apps" and not value_at(template, "metadata", "labels")
        return not value_at(obj, "spec", "selector") and (has_twin or is_unlabelled)
    return has_twin and not value_at(template, "spec", "restartPolicy")
