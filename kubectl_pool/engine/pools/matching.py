"""Whether a matcher of the rules holds for a pod, and what must be read to tell."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Literal

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, Fields, annotation_path, value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, labels_of, namespace_of
from kubectl_pool.core.objects import Json, Labels, Metadata, Pod
from kubectl_pool.core.pods.selecting import selects
from kubectl_pool.core.pods.state import display_name, is_responsible_for
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.unknown import UNKNOWN, Answer, any_of
from kubectl_pool.core.unsure import OVERLAY, Overlay, PartlyKnown, Unsure, map_seen, overlaid, overlay_of
from kubectl_pool.engine.pin_spec.admission_additions import spec_before_admission
from kubectl_pool.engine.pin_spec.spec import in_force, without_pin
from kubectl_pool.engine.pools.warnings import Warnings
from kubectl_pool.engine.workloads.ownership import Ownership, want_for_owner_kind
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.pin_record import RecordError, records_of
from kubectl_pool.model.rules import Expression, ExpressionError, FieldNotSavedError, Matcher, ObjectName
from kubectl_pool.model.snapshot import Snapshot

NODE_SELECTOR_FIELDS = Fields.of("spec.nodeSelector")
_PINNED_FIELDS = (("spec", "affinity"), ("spec", "tolerations"))


def want_for_matchers(needs: Needs, matchers: Iterable[Matcher]) -> None:
    """Asks for what `Matching` reads to evaluate these matchers."""
    for matcher in matchers:
        if matcher.node_selector:
            needs.want(kinds.POD, NODE_SELECTOR_FIELDS)
        if matcher.scheduler_name:
            needs.want(kinds.POD, Fields.of("spec.schedulerName"))
        if matcher.namespace_selector:
            needs.want(kinds.NAMESPACE)
        if matcher.services:
            needs.want(kinds.SERVICE, DECLARED)
        for workload in matcher.workloads:
            want_for_owner_kind(needs, needs.resolve(workload.type))
        if matcher.where:
            needs.want(kinds.POD, Fields(whole=matcher.where.reads))
            if _reads_pinned_fields(matcher.where):
                needs.want(kinds.POD, Fields.of("spec.nodeSelector", "spec.schedulingGates"))
                needs.want(kinds.POD, Fields(whole=frozenset(_PINNED_FIELDS)))
                needs.want_owners()


class Matching:
    """Evaluates matchers on the pods of one snapshot.

    It leaves aside the field `home`, which depends on the other matchers. `PinPolicies` and `Teams` evaluate that.
    """

    def __init__(self, snapshot: Snapshot, ownership: Ownership, warnings: Warnings) -> None:
        self._snapshot = snapshot
        self._ownership = ownership
        self._warnings = warnings
        self._guarded: dict[Expression, Expression] = {}
        self._lacking: dict[str, bool] = {}

    def matches(self, matcher: Matcher, pod: Pod) -> Answer:
        result: Answer = True
        why = None
        for answer in self._conditions(matcher, pod):
            if answer is False:
                return False
            if answer is not True:
                result, why = UNKNOWN, answer.why if isinstance(answer, Unsure) else why
        if why:
            self._warnings.add(f"{matcher.location}: we can't tell whether a new pod would match, since {why}")
        return result

    def lacks_annotation(self, key: str) -> bool:
        """Whether the snapshot has left this annotation out of any pod or pod template."""
        if key not in self._lacking:
            self._lacking[key] = self._snapshot.missing_field(kinds.POD, annotation_path(key)) is not None
        return self._lacking[key]

    def guarded(self, expression: Expression) -> Expression:
        """Returns the expression or, if it reads a field that the snapshot left out, one that fails and says so."""
        if expression not in self._guarded:
            paths = (self._snapshot.missing_field(kinds.POD, path) for path in expression.reads)
            missing = min(filter(None, paths), default=None)

            def fail(_: object) -> None:
                raise FieldNotSavedError.of(missing or ())

            self._guarded[expression] = replace(expression, search=fail) if missing else expression
        return self._guarded[expression]

    def _conditions(self, matcher: Matcher, pod: Pod) -> Iterator[Answer | Unsure]:
        """Yields an answer for each condition that the matcher sets, the cheapest first."""
        if matcher.namespaces:
            yield _matches_a_glob(namespace_of(pod), matcher.namespaces)
        overlay = overlay_of(pod)
        if overlay is not None:
            yield from self._selects_expected(matcher, pod, overlay)
        else:
            if matcher.annotations:
                yield self._has_annotations(matcher, annotations_of(pod))
            if matcher.node_selector:
                yield matcher.node_selector.items() <= pod.get("spec", {}).get("nodeSelector", {}).items()
            if matcher.label_selector:
                yield matcher.label_selector.matches(labels_of(pod))
        if matcher.scheduler_name:
            yield is_responsible_for(matcher.scheduler_name, pod)
        if matcher.namespace_selector:
            yield self._in_namespace(matcher.namespace_selector, pod)
        if matcher.services:
            yield any_of(self._behind_service(name, pod) for name in matcher.services)
        if matcher.workloads:
            is_owned = any_of(self._owned_by(workload, pod) for workload in matcher.workloads)
            yield self._may_be_owned(matcher.workloads, overlay) if overlay and is_owned is False else is_owned
        if matcher.where:
            yield self._satisfies(matcher, matcher.where, pod)

    def _selects_expected(self, matcher: Matcher, pod: Pod, overlay: Overlay) -> Iterator[Answer | Unsure]:
        """Yields the answers on the maps of a pod that does not exist yet, in which values may be unsure."""
        if matcher.annotations:
            seen = map_seen(pod, overlay, "metadata", "annotations")
            unsure = {key: value for key, value in matcher.annotations.items() if isinstance(seen.get(key), Unsure)}
            yield self._has_annotations(matcher, {**seen, **unsure})
            yield from _meets_each(Selector.from_labels(unsure), seen)
        if matcher.node_selector:
            seen = map_seen(pod, overlay, "spec", "nodeSelector")
            yield from _meets_each(Selector.from_labels(matcher.node_selector), seen)
        if matcher.label_selector:
            yield from _meets_each(matcher.label_selector, map_seen(pod, overlay, "metadata", "labels"))

    def _may_be_owned(self, workloads: Iterable[ObjectName], overlay: Overlay) -> Unsure | Literal[False]:
        """Whether one of the workloads may be the ReplicaSet or the Job that will make the pod."""
        owner = value_at(overlay.get(("metadata", "ownerReferences")), 0)
        if isinstance(name := value_at(owner, "name"), Unsure):
            names = (each.name for each in workloads if self._snapshot.types.get(each.type) == kind_of(owner))
            return any(map(name.may_equal, names)) and name
        return False

    def _has_annotations(self, matcher: Matcher, annotations: Labels) -> Answer:
        differing = [key for key, value in matcher.annotations.items() if annotations.get(key) != value]
        if not differing:
            return True
        if not all(map(self.lacks_annotation, differing)):
            return False
        error = FieldNotSavedError.of(annotation_path(differing[0]))
        self._warnings.add_failure(f"{matcher.location}: we can't tell which pods match", error, once_for=matcher)
        return UNKNOWN

    def _in_namespace(self, selector: Selector, pod: Pod) -> Answer:
        namespace = self._snapshot.of(kinds.NAMESPACE).get(namespace_of(pod))
        return selector.matches(labels_of(namespace)) if namespace else UNKNOWN

    def _behind_service(self, name: str, pod: Pod) -> Answer:
        services = self._snapshot.of(kinds.SERVICE)
        if service := services.get(name, namespace_of(pod)):
            return selects(service, pod)
        return False if services.covers(namespace_of(pod)) else UNKNOWN

    def _owned_by(self, workload: ObjectName, pod: Pod) -> Answer:
        kind, chain = self._snapshot.types.get(workload.type), self._ownership.owner_chain(pod)
        if any(owner["name"] == workload.name and kind_of(owner) == kind for owner in chain.references):
            return True
        return UNKNOWN if chain.may_continue_to(kind) else False

    def _satisfies(self, matcher: Matcher, expression: Expression, pod: Pod) -> Answer | Unsure:
        """Evaluates `where` on a copy of the pod that shows nothing of where or how it runs, even to `@` or `*`."""
        reads_pinned_fields = _reads_pinned_fields(expression)
        spec = (spec_before_admission(pod) if reads_pinned_fields else pod.get("spec", {})).copy()
        spec.pop("nodeName", None)
        if reads_pinned_fields:
            with suppress(RecordError):
                owners = self._ownership.owner_chain(pod).owners
                records = [record for owner in owners for record in records_of(owner).values()]
                spec = without_pin(spec, max(records, key=partial(in_force, spec), default=None))
        view: Json = {**pod, "spec": spec}
        view.pop("status", None)
        if ADDITIONS_ANNOTATION in annotations_of(pod):
            view["metadata"] = _without_annotation(pod["metadata"], ADDITIONS_ANNOTATION)
        try:
            if (overlay := view.pop(OVERLAY, None)) is None:
                return self.guarded(expression).holds(view)
            answer: bool | Unsure = self.guarded(expression).search(PartlyKnown(overlaid(view, overlay)))
            return answer
        except ExpressionError as error:
            subject = f"pod {display_name(pod)}" if "name" in pod["metadata"] else "a pod template"
            self._warnings.add_failure(f"{matcher.location}: where failed on {subject}", error, once_for=matcher)
            return UNKNOWN


def _meets_each(selector: Selector, values: Json) -> Iterator[bool | Unsure]:
    """Yields whether each requirement of the selector holds for a map whose values may be unsure."""
    for requirement in selector.requirements:
        if not isinstance(value := values.get(requirement.key), Unsure):
            yield requirement.matches(values)
        elif requirement.operator in ("In", "NotIn") and not any(map(value.may_equal, requirement.values)):
            yield requirement.operator == "NotIn"
        elif requirement.operator in ("Exists", "DoesNotExist") and value.is_true is True:
            yield requirement.operator == "Exists"
        else:
            yield value


def _without_annotation(metadata: Metadata, key: str) -> Metadata:
    rest = metadata.copy()
    if annotations := {name: value for name, value in rest.pop("annotations").items() if name != key}:
        rest["annotations"] = annotations
    return rest


def _reads_pinned_fields(expression: Expression) -> bool:
    """Whether a pin, or our mutating policy, could change the expression's result."""
    return any(expression.may_read(*path) for path in _PINNED_FIELDS)


@cache
def _matches_a_glob(namespace: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(namespace, glob) for glob in globs)
