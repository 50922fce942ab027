"""Plans for `pin` and `unpin`."""

from collections.abc import Callable
from dataclasses import dataclass

from kubectl_pool.cluster.field_selectors import field_predicate
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.objects import Object, Workload, labels_of, name_of, namespace_of
from kubectl_pool.engine.pin_choice import pool_named
from kubectl_pool.engine.pinning import Pinning
from kubectl_pool.engine.subjects import Subject, all_subjects, named_subjects
from kubectl_pool.model.fields import DECLARED, STANDING
from kubectl_pool.model.plan import Change, Plan
from kubectl_pool.model.policy import ObjectName, Pin, Policy
from kubectl_pool.operations import needs
from kubectl_pool.operations.scope import Scope, get_named
from kubectl_pool.operations.survey import Survey


@dataclass(frozen=True)
class PinRequest:
    policy: Policy | None
    pin: Pin | None
    """None applies the PinPolicies."""

    def want(self, survey: Survey) -> None:
        survey.want(kinds.NODE)
        if self.pin is None:
            _want_policies(survey, self.policy)

    def decide(self, pinning: Pinning, subjects: list[Subject]) -> list[Change]:
        if self.pin is None:
            return pinning.pin_by_policy(subjects)
        if self.pin.pool:
            pool_named(pinning.membership.policy, self.pin.pool)
        return pinning.pin_manually(subjects, self.pin)


@dataclass(frozen=True)
class UnpinRequest:
    policy: Policy | None
    """If given, only the pins that it no longer asks for are removed."""

    def want(self, survey: Survey) -> None:
        if self.policy:
            _want_policies(survey, self.policy)

    def decide(self, pinning: Pinning, subjects: list[Subject]) -> list[Change]:
        return pinning.unpin_orphans(subjects) if self.policy else pinning.unpin(subjects)


Request = PinRequest | UnpinRequest


def plan(cluster: Cluster, request: Request, scope: Scope) -> Plan:
    selected = _selection(scope)
    named = [get_named(cluster, scope.namespace or "", name) for name in scope.names]
    survey = Survey(cluster, scope.namespace)
    survey.want(kinds.POD, STANDING)
    survey.want_owners(None, DECLARED)
    if named:
        wanted = {kind_of(obj) for obj in named} - {kinds.POD}
    else:
        wanted = {*kinds.BUILT_IN_WORKLOADS, *filter(cluster.serves, kinds.CUSTOM_WORKLOADS)}
    for kind in sorted(wanted):
        survey.want(kind, DECLARED)
    request.want(survey)

    snapshot = survey.read(also_owners_of=named)
    if not named and all(snapshot.of(kind).gap for kind in wanted):
        survey.read(needs=[kinds.DEPLOYMENT])
    membership = needs.membership_of(request.policy, snapshot)
    ownership = membership.ownership
    subjects = named_subjects(named, ownership) if named else all_subjects(snapshot, ownership, selected)
    changes = request.decide(Pinning(membership), subjects)
    return Plan(changes, snapshot.gaps, membership.warnings.messages(), scope.namespace)


def plan_again(cluster: Cluster, request: Request, workload: Workload) -> Change:
    """For one workload that has changed since the plan was made."""
    kind = kind_of(workload)
    name = ObjectName(f"{kind.kind}.{kind.group}", name_of(workload))
    return plan(cluster, request, Scope(namespace_of(workload), (name,))).changes[0]


def _want_policies(survey: Survey, policy: Policy | None) -> None:
    assert policy, "policies come only from rule files"
    needs.want_matchers(survey, policy.pin_matchers())
    if any(matcher.home for matcher in policy.pin_matchers()):
        needs.want_matchers(survey, policy.pool_matchers())


def _selection(scope: Scope) -> Callable[[Object], bool]:
    """Done here and not by the server, which would also hide the owners of what is selected."""
    has_fields = field_predicate(scope.field_selector)
    return lambda obj: scope.labels.matches(labels_of(obj)) and has_fields(obj)
