"""Compares the policies that the rules give with those that a cluster has."""

from collections.abc import Iterator, Sequence

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import UsageError
from kubectl_pool.core.fields import WHOLE, value_at
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Json
from kubectl_pool.engine.admission.installed import is_narrowed, source_of
from kubectl_pool.model.enforce_plan import PolicyChange, PolicyOutcome
from kubectl_pool.model.enforcement import MUTATING_APIS, POLICY_NAME, SOURCE_ANNOTATION, EnforceOptions
from kubectl_pool.model.messages import Hint, Message

_PURPOSES = {
    kinds.MUTATING_POLICY: "it confines each new pod to its nodes",
    kinds.MUTATING_BINDING: "it turns the mutating policy on",
    kinds.VALIDATING_POLICY: "it finds the new pods that break the rules",
    kinds.VALIDATING_BINDING: "its action on those pods is {action}",
}
_SERVER_DEFAULTS = (("matchPolicy", "Equivalent"), ("scope", "*"))


def mutating_api_of(cluster: Cluster) -> str:
    """Returns the version in which the server takes mutating policies. Raises UsageError if it takes none."""
    served = (each.version for each in cluster.resources() if each.kind == kinds.MUTATING_POLICY)
    if version := next((each for each in served if each in MUTATING_APIS), None):
        return version
    raise UsageError(
        f"nothing was changed: this server has no {kinds.MUTATING_POLICY.kind}, which takes Kubernetes 1.36, or 1.34 "
        "with a feature gate; enforce without mutating, and pin the workloads"
    )


def installed_object(cluster: Cluster, kind: GroupKind) -> Json | None:
    """Returns our policy or binding of this kind. It lists, since the reader role does not allow getting one."""
    return next(iter(cluster.list(kind, None, WHOLE, field_selector=f"metadata.name={POLICY_NAME}")), None)


def policy_changes(cluster: Cluster, objects: Sequence[Json]) -> Iterator[PolicyChange]:
    by_kind = {each["kind"]: each for each in objects}
    for kind, purpose in _PURPOSES.items():
        before, wanted = installed_object(cluster, kind), by_kind.get(kind.kind)
        if wanted:
            outcome = PolicyOutcome.UNCHANGED if is_same(before, wanted) else PolicyOutcome.UPDATED
            reason = Message(purpose.format(action=value_at(wanted, "spec", "validationActions", 0)))
            yield PolicyChange(kind, before, wanted, outcome if before else PolicyOutcome.CREATED, reason)
        elif before:
            yield PolicyChange(kind, before, None, PolicyOutcome.DELETED, Message("pods are no longer to be mutated"))


def denies(binding: Json | None) -> bool:
    return "Deny" in (value_at(binding, "spec", "validationActions") or ())


def settings_given_up(changes: Sequence[PolicyChange], options: EnforceOptions) -> Iterator[Message]:
    """Yields a warning for each setting of the installed policies that the user may have forgotten to repeat."""
    for change in changes:
        if denies(change.before) and not denies(change.wanted):
            yield Message("the policies deny now, and will only warn", Hint.KEEP_DENYING)
        if change.before and change.wanted and is_narrowed(change.before["spec"]):
            yield Message(f"the {change.kind.kind} has been narrowed to some pods, and will cover all of them again")
        source = source_of(change.before) if change.before and change.kind == kinds.VALIDATING_POLICY else None
        for glob in source.options.exempt_namespaces if source else ():
            if glob not in options.exempt_namespaces:
                yield Message(f'the namespaces "{glob}" are exempt now, and will no longer be', Hint.KEEP_EXEMPTION)


def is_same(present: Json | None, wanted: Json | None) -> bool:
    """Whether an object of the server says what we want it to. None stands for no object."""
    if present is None or wanted is None:
        return present is wanted
    sources = [value_at(each, "metadata", "annotations", SOURCE_ANNOTATION) for each in (present, wanted)]
    return sources[0] == sources[1] and _without_defaults(present["spec"]) == _without_defaults(wanted["spec"])


def _without_defaults(value: object) -> object:
    if isinstance(value, list):
        return [_without_defaults(each) for each in value]
    if not isinstance(value, dict):
        return value
    fields = ((key, _without_defaults(each)) for key, each in value.items())
    return {key: each for key, each in fields if each != {} and (key, each) not in _SERVER_DEFAULTS}
