"""What must be read to evaluate some rules. Nothing else is fetched or decoded."""

from collections.abc import Iterable

from kubectl_pool.core import kinds
from kubectl_pool.core.workloads import CHILD_KIND
from kubectl_pool.engine.guessing import guess_policy
from kubectl_pool.engine.matching import sees_pins
from kubectl_pool.engine.membership import Membership
from kubectl_pool.model.fields import DECLARED, REQUESTS, STANDING, Fields
from kubectl_pool.model.policy import By, Expression, Matcher, OrderKey, Policy
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.survey import Survey

_NODE_SELECTOR = Fields.of("spec.nodeSelector")


def want_membership(survey: Survey, policy: Policy | None) -> None:
    """Enough for every pod's home, host and standing. With no policy, for the one that will be guessed."""
    survey.want(kinds.POD, STANDING if policy else STANDING | _NODE_SELECTOR)
    survey.want(kinds.NODE)
    if policy:
        want_matchers(survey, policy.pool_matchers())


def membership_of(policy: Policy | None, snapshot: Snapshot) -> Membership:
    return Membership(policy or guess_policy(snapshot.nodes.items), snapshot)


def want_matchers(survey: Survey, matchers: Iterable[Matcher]) -> None:
    for matcher in matchers:
        if matcher.namespace_selector:
            survey.want(kinds.NAMESPACE)
        if matcher.node_selector:
            survey.want(kinds.POD, _NODE_SELECTOR)
        if matcher.services:
            survey.want(kinds.SERVICE, DECLARED)
        for workload in matcher.workloads:
            kind = survey.resolve(workload.type)
            if kind in CHILD_KIND:
                survey.want_owners([CHILD_KIND[kind]])
            elif kind not in kinds.BUILT_IN_WORKLOADS:
                survey.want_owners()
        if matcher.where:
            want_expression(survey, matcher.where)
            if sees_pins(matcher.where):
                survey.want(kinds.POD, Fields(whole=frozenset({("spec", "affinity"), ("spec", "tolerations")})))
                survey.want_owners()


def want_order(survey: Survey, keys: Iterable[OrderKey]) -> None:
    for key in keys:
        if key.expression:
            want_expression(survey, key.expression)
        elif key.by is By.REQUEST:
            survey.want(kinds.POD, REQUESTS)
        elif key.by is By.QOS:
            survey.want(kinds.POD, Fields.of("status.qosClass"))


def want_expression(survey: Survey, expression: Expression) -> None:
    survey.want(kinds.POD, Fields(whole=expression.reads))
