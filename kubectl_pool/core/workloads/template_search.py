"""Finds the pod templates of any object: where the rules or the table say that they are, and by their shape."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypedDict

import msgspec

from kubectl_pool.core.fields import DocumentPath, value_at
from kubectl_pool.core.kinds import NOT_WORKLOADS, GroupKind, kind_of
from kubectl_pool.core.metadata import controller_of
from kubectl_pool.core.objects import Json, Pod, PodSpec, PodTemplate, Workload
from kubectl_pool.core.pods.state import is_mirror
from kubectl_pool.core.workloads.kind import PodRole, TemplateSection, count_at
from kubectl_pool.core.workloads.table import KNOWN_WORKLOADS, workload_kind, workload_kind_of
from kubectl_pool.core.workloads.template_paths import PathPattern, path_text
from kubectl_pool.core.workloads.templates import Template

_NOT_SEARCHED = ("metadata", "status")


class _TemplateMetadata(TypedDict, total=False):
    labels: dict[str, str] | None
    annotations: dict[str, str] | None


class _WithMetadata(TypedDict):
    metadata: _TemplateMetadata


@dataclass(frozen=True)
class WorkloadKindRule:
    """What a WorkloadKind rule says of a group and kind. It overrides the table."""

    kind: GroupKind
    pods: PodRole
    templates: tuple[PathPattern, ...] = ()
    """If there are any, the kind has no templates but these."""


class WorkloadKinds:
    """The table of workload kinds together with the user's own WorkloadKind rules."""

    def __init__(self, declared: Iterable[WorkloadKindRule] = ()) -> None:
        self.declared = {each.kind: each for each in declared}

    def role_of(self, kind: GroupKind) -> PodRole | None:
        """Returns what the pods of a kind are to it, or None if it makes none."""
        return self.declared[kind].pods if kind in self.declared else workload_kind(kind).pods

    def with_role(self, role: PodRole) -> list[GroupKind]:
        return sorted(kind for kind in {*KNOWN_WORKLOADS, *self.declared} if self.role_of(kind) is role)

    def is_system(self, pod: Pod) -> bool:
        """Whether the pod belongs to its node rather than to a tenant, as a static pod or a DaemonSet's does."""
        controller = controller_of(pod)
        return is_mirror(pod) or (controller is not None and self.role_of(kind_of(controller)) is PodRole.PER_NODE)

    def templates(self, obj: Workload) -> list[Template]:
        """Returns the pod templates of an object, which are none if it is no workload."""
        valid = [path for path in self._paths(obj) if not _flaw(obj, path)]
        return [template_at(obj, path, self.role_of_pod(kind_of(obj), value_at(obj, *path, "spec"))) for path in valid]

    def possible_template_paths(self, obj: Workload) -> list[DocumentPath]:
        """Returns each path at which the object has what these rules, or any others, could take for a template."""
        if kind_of(obj) in NOT_WORKLOADS:
            return []
        entry = workload_kind_of(obj)
        in_places = (path for place in entry.places for path in place.pattern.paths_in(obj))
        by_shape = [] if entry.is_built_in else paths_by_shape(obj)
        return list(dict.fromkeys([*self._paths(obj), *by_shape, *in_places]))

    def flawed_template(self, obj: Workload) -> str | None:
        """Says which of the object's templates is left out of `templates`, and why. Returns None if none is."""
        entry = workload_kind_of(obj)
        expected = [path for place in entry.places for path in place.pattern.paths_in(obj)]
        paths = [] if entry.is_built_in else self._paths(obj, expected)
        return next((f"its template {path_text(path)} {flaw}" for path in paths if (flaw := _flaw(obj, path))), None)

    def is_misdeclared(self, obj: Workload) -> bool:
        """Whether a path in the rule for its kind leads nowhere, while it has a template to which no path leads."""
        patterns = declared.templates if (declared := self.declared.get(kind_of(obj))) else ()
        return not all(each.paths_in(obj) for each in patterns) and not {*paths_by_shape(obj)} <= {*self._paths(obj)}

    def may_make_pods(self, obj: Workload) -> bool:
        """Whether an object is of a kind that is known to make pods, or describes any."""
        kind = kind_of(obj)
        if kind in NOT_WORKLOADS or self.role_of(kind) is None:
            return False
        return kind in KNOWN_WORKLOADS or kind in self.declared or any(_paths_where(_describes_pods, obj))

    def _paths(self, obj: Workload, also: Iterable[DocumentPath] = ()) -> list[DocumentPath]:
        kind = kind_of(obj)
        entry, declared = workload_kind(kind), self.declared.get(kind)
        if kind in NOT_WORKLOADS or self.role_of(kind) is None or (entry.where_affinity_is_set and not declared):
            return []
        if declared and declared.templates:
            return list(dict.fromkeys(path for pattern in declared.templates for path in pattern.paths_in(obj)))
        return [entry.template] if entry.is_built_in else [*paths_by_shape(obj), *also]

    def role_of_pod(self, kind: GroupKind, spec: PodSpec) -> PodRole:
        """Returns what a pod is to a workload of this kind. If nothing describes the kind, its restartPolicy tells."""
        if (kind in KNOWN_WORKLOADS or kind in self.declared) and (role := self.role_of(kind)):
            return role
        return PodRole.REPLICAS if spec.get("restartPolicy", "Always") == "Always" else PodRole.RUN_ONCE


def paths_by_shape(obj: Workload) -> list[DocumentPath]:
    """Returns the path of each mapping below the object's root that has `spec.containers`, as a pod template does."""
    return list(_paths_where(lambda value: _has_containers(value.get("spec")), obj))


def readable_paths_by_shape(obj: Workload) -> list[DocumentPath]:
    return [path for path in paths_by_shape(obj) if not _flaw(obj, path)]


def check_template(template: object) -> None:
    """Checks the types of the fields of a pod template that we read. Raises msgspec.ValidationError."""
    msgspec.convert({"spec": value_at(template, "spec")}, PodTemplate)
    msgspec.convert({"metadata": value_at(template, "metadata") or {}}, _WithMetadata)


def template_at(obj: Workload, path: DocumentPath, role: PodRole) -> Template:
    """Returns the template at a path, with what the table knows of that place."""
    entry = workload_kind_of(obj)
    if path == entry.template:
        return Template(obj, path, role, (entry.replicas or count_at("spec", "replicas"))(obj))
    parent = value_at(obj, *path[:-1])
    beside = count_at("replicas", default=count_at("parallelism")(parent))(parent)
    for place in entry.places:
        if path in place.pattern.paths_in(obj):
            at = path[: place.pattern.section_length()]
            section = TemplateSection(obj, at[-1], value_at(obj, *at))
            replicas = place.replicas(section) if place.replicas else beside
            return Template(
                obj, path, place.pods or role, replicas, place.labels(section), place.ends_before_others(section)
            )
    return Template(obj, path, role, beside)


def _has_containers(value: object) -> bool:
    containers = value_at(value, "containers")
    return isinstance(containers, list) and bool(containers) and all(isinstance(each, dict) for each in containers)


def _describes_pods(value: Json) -> bool:
    return _has_containers(value) or isinstance(value.get("podTemplate"), dict)


def _flaw(obj: Workload, path: DocumentPath) -> str | None:
    """Returns why the value at the path is no template that we can pin, as the end of a sentence."""
    value = value_at(obj, *path)
    try:
        # The API server has checked the types in a built-in kind. In a custom one it may not have.
        if not workload_kind_of(obj).is_built_in:
            check_template(value)
    except msgspec.ValidationError as error:
        return f"is not a valid pod template ({error})"
    return None if _has_containers(value_at(value, "spec")) else "has no containers"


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
