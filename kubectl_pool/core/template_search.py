"""Finds the pod templates of any object: where the rules or the table say that they are, and by their shape."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import msgspec

from kubectl_pool.core.fields import DocumentPath, value_at
from kubectl_pool.core.kinds import NOT_WORKLOADS, GroupKind, kind_of
from kubectl_pool.core.metadata import controller_of
from kubectl_pool.core.objects import Json, Pod, PodTemplate, Workload
from kubectl_pool.core.pods import is_mirror
from kubectl_pool.core.template_paths import PathPattern
from kubectl_pool.core.templates import Template
from kubectl_pool.core.workload_kind import PodGroup, PodRole, count_at
from kubectl_pool.core.workload_kinds import KNOWN_WORKLOADS, workload_kind, workload_kind_of

_NOT_SEARCHED = ("metadata", "status")


@dataclass(frozen=True)
class DeclaredKind:
    """What a WorkloadKind rule says of a group and kind. It overrides the table."""

    kind: GroupKind
    pods: PodRole
    templates: tuple[PathPattern, ...] = ()
    """If there are any, the kind has no templates but these."""


class WorkloadKinds:
    """The table of workload kinds together with the user's own WorkloadKind rules."""

    def __init__(self, declared: Iterable[DeclaredKind] = ()) -> None:
        self.declared = {each.kind: each for each in declared}

    def role_of(self, kind: GroupKind) -> PodRole | None:
        """Returns what the pods of a kind are to it, or None if it makes none."""
        return self.declared[kind].pods if kind in self.declared else workload_kind(kind).pods

    def is_system(self, pod: Pod) -> bool:
        """Whether the pod belongs to its node rather than to a tenant, as a static pod or a DaemonSet's does."""
        controller = controller_of(pod)
        return is_mirror(pod) or (controller is not None and self.role_of(kind_of(controller)) is PodRole.PER_NODE)

    def templates(self, obj: Workload) -> list[Template]:
        """Returns the pod templates of an object, which are none if it is no workload."""
        kind = kind_of(obj)
        if kind in NOT_WORKLOADS or (role := self.role_of(kind)) is None:
            return []
        entry, declared = workload_kind(kind), self.declared.get(kind)
        if declared and declared.templates:
            paths = [path for pattern in declared.templates for path in pattern.paths_in(obj)]
        elif entry.affinity_field and not declared:
            paths = []
        else:
            paths = [entry.template] if entry.is_built_in else paths_by_shape(obj)
        # The API server has checked the types in a built-in kind. In a custom one it may not have.
        valid = (path for path in paths if _is_template(value_at(obj, *path), is_checked=entry.is_built_in))
        return [template_at(obj, path, role) for path in dict.fromkeys(valid)]

    def may_make_pods(self, obj: Workload) -> bool:
        """Whether an object is of a kind that is known to make pods, or holds containers anywhere."""
        kind = kind_of(obj)
        if kind in NOT_WORKLOADS or self.role_of(kind) is None:
            return False
        return kind in KNOWN_WORKLOADS or kind in self.declared or any(_paths_where(_has_containers, obj))


def paths_by_shape(obj: Workload) -> list[DocumentPath]:
    """Returns the path of each mapping below the object's root that has `spec.containers`, as a pod template does."""
    return list(_paths_where(lambda value: _has_containers(value.get("spec")), obj))


def check_template(template: object) -> None:
    """Checks the types of the fields of a pod template that we read. Raises msgspec.ValidationError."""
    msgspec.convert({"spec": value_at(template, "spec")}, PodTemplate)
    for name in ("labels", "annotations"):
        msgspec.convert(value_at(template, "metadata", name), dict[str, str] | None)


def template_at(obj: Workload, path: DocumentPath, role: PodRole) -> Template:
    """Returns the template at a path, with what the table knows of that place."""
    entry = workload_kind_of(obj)
    if path == entry.template:
        return Template(obj, path, role, (entry.replicas or count_at("spec", "replicas"))(obj))
    parent = value_at(obj, *path[:-1])
    beside = count_at("replicas", default=count_at("parallelism")(parent))(parent)
    for place in entry.places:
        if path in place.pattern.paths_in(obj):
            at = path[: place.pattern.group_length()]
            group = PodGroup(obj, at[-1], value_at(obj, *at))
            replicas = place.replicas(group) if place.replicas else beside
            return Template(obj, path, place.pods or role, replicas, place.labels(group))
    return Template(obj, path, role, beside)


def _has_containers(value: object) -> bool:
    containers = value_at(value, "containers")
    return isinstance(containers, list) and bool(containers) and all(isinstance(each, dict) for each in containers)


def _is_template(value: object, *, is_checked: bool) -> bool:
    try:
        if not is_checked:
            check_template(value)
    except msgspec.ValidationError:
        return False
    return _has_containers(value_at(value, "spec"))


def _paths_where(is_match: Callable[[Json], bool], obj: Workload) -> Iterator[DocumentPath]:
    """Yields the path of each mapping that matches, without looking inside one that does."""

    def visit(path: DocumentPath, value: object) -> Iterator[DocumentPath]:
        if isinstance(value, dict):
            if is_match(value):
                yield path
                return
            for key in (key for key in value if isinstance(key, str)):
                yield from visit((*path, key), value[key])
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from visit((*path, index), item)

    for name, value in obj.items():
        if isinstance(name, str) and name not in _NOT_SEARCHED:
            yield from visit((name,), value)
