"""Whether a matcher holds for a pod: yes, no, or None when that can't be told."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, labels_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, is_responsible_for
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.services import selects
from kubectl_pool.engine.pin_spec.spec import without_pin
from kubectl_pool.engine.pools.warnings import Warnings
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.pin_record import RecordError, record_of
from kubectl_pool.model.policy import Expression, ExpressionError, Matcher, ObjectName
from kubectl_pool.model.snapshot import Snapshot


def reads_pinned_fields(expression: Expression) -> bool:
    """Whether a pin could change the expression's result."""
    return expression.may_read("spec", "affinity") or expression.may_read("spec", "tolerations")


def any_of(answers: Iterable[bool | None]) -> bool | None:
    """A yes settles it, whatever else is unknown."""
    result: bool | None = False
    for answer in answers:
        if answer:
            return True
        if answer is None:
            result = None
    return result


class Matching:
    """Judges every field of a matcher but `home`, which rests on the others."""

    def __init__(self, snapshot: Snapshot, ownership: Ownership, warnings: Warnings) -> None:
        self._snapshot = snapshot
        self._ownership = ownership
        self._warnings = warnings
        self._usable: dict[Expression, Expression] = {}

    def usable(self, expression: Expression) -> Expression:
        """The expression, or one that fails if it needs a field that was not saved: absence would be a wrong answer."""
        if expression not in self._usable:
            missing = min((path for path in self._snapshot.omitted if expression.may_read(*path)), default=None)

            def fail(_: object) -> None:
                path = ".".join(missing or ())
                raise ExpressionError(f"it needs {path}, which the snapshot left out; see snapshot --include-sensitive")

            self._usable[expression] = replace(expression, search=fail) if missing else expression
        return self._usable[expression]

    def matches(self, matcher: Matcher, pod: Pod) -> bool | None:
        """A no settles it, whatever else is unknown."""
        result: bool | None = True
        for answer in self._conditions(matcher, pod):
            if answer is False:
                return False
            if answer is None:
                result = None
        return result

    def _conditions(self, matcher: Matcher, pod: Pod) -> Iterator[bool | None]:
        """Cheapest first."""
        if matcher.namespaces:
            yield _matches_a_glob(namespace_of(pod), matcher.namespaces)
        if matcher.annotations:
            yield matcher.annotations.items() <= annotations_of(pod).items()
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
            yield any_of(self._owned_by(workload, pod) for workload in matcher.workloads)
        if matcher.where:
            yield self._satisfies(matcher, matcher.where, pod)

    def _in_namespace(self, selector: Selector, pod: Pod) -> bool | None:
        namespace = self._snapshot.of(kinds.NAMESPACE).get(namespace_of(pod))
        return selector.matches(labels_of(namespace)) if namespace else None

    def _behind_service(self, name: str, pod: Pod) -> bool | None:
        services = self._snapshot.of(kinds.SERVICE)
        if service := services.get(name, namespace_of(pod)):
            return selects(service, pod)
        return False if services.covers(namespace_of(pod)) else None

    def _owned_by(self, workload: ObjectName, pod: Pod) -> bool | None:
        kind, owner_chain = self._snapshot.types.get(workload.type), self._ownership.owner_chain(pod)
        if any(owner["name"] == workload.name and kind_of(owner) == kind for owner in owner_chain.references):
            return True
        return None if owner_chain.may_continue_to(kind) else False

    def _satisfies(self, matcher: Matcher, expression: Expression, pod: Pod) -> bool | None:
        """The expression sees nothing of where or how the pod runs, even through `@` or `*`."""
        spec = pod.get("spec", {}).copy()
        if "name" not in pod["metadata"] and "priority" not in spec and ("spec", "priority") in expression.reads:
            return None  # a template whose PriorityClass was not read
        spec.pop("nodeName", None)
        if reads_pinned_fields(expression):
            with suppress(RecordError):
                records = map(record_of, self._ownership.owner_chain(pod).owners)
                spec = without_pin(spec, next(filter(None, records), None))
        view = {**pod, "spec": spec}
        view.pop("status", None)
        try:
            return self.usable(expression).holds(view)
        except ExpressionError as error:
            subject = f"pod {display_name(pod)}" if "name" in pod["metadata"] else "a pod template"
            self._warnings.add(f"{matcher.location}: where failed on {subject}: {error}", once_for=matcher)
            return None


@cache
def _matches_a_glob(namespace: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(namespace, glob) for glob in globs)
