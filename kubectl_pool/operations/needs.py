"""What must be read to evaluate some rules. Nothing else is fetched or decoded."""

from collections.abc import Iterable

from kubectl_pool.core import kinds
from kubectl_pool.core.objects import Pod, PodSpec
from kubectl_pool.core.pod_affinity import raw_terms
from kubectl_pool.core.workloads import CHILD_KIND
from kubectl_pool.engine.fit.volumes import claim_names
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


def want_admission(survey: Survey) -> None:
    """Enough to foresee the pod that a template would make."""
    survey.want(kinds.LIMIT_RANGE, DECLARED)
    survey.want(kinds.PRIORITY_CLASS, DECLARED)


def want_room(survey: Survey) -> None:
    """The pods of every namespace take up room and can repel, wherever the command itself looks."""
    survey.within(None).want(kinds.POD, DECLARED)
    survey.want(kinds.NODE, DECLARED)


def read_for_placing(survey: Survey, specs: Iterable[PodSpec], *, with_claims: bool = False) -> Snapshot:
    """Reads on, for what only some pods need. `with_claims` is for claims that the specs do not show."""
    specs = list(specs)
    if any(spec.get("runtimeClassName") for spec in specs):
        survey.want(kinds.RUNTIME_CLASS, DECLARED)
    pods: list[Pod] = [{"metadata": {}, "spec": spec} for spec in specs]
    if with_claims or any(map(claim_names, pods)):
        survey.want(kinds.CLAIM, DECLARED)
        survey.want(kinds.PERSISTENT_VOLUME, DECLARED)
    terms = [term for pod in pods for term in raw_terms(pod, "podAffinity")]
    terms += (term for pod in (*pods, *survey.read().pods.items) for term in raw_terms(pod, "podAntiAffinity"))
    if any(term.get("namespaceSelector") for term in terms):
        survey.within(None).want(kinds.NAMESPACE)
    if any("csi" in volume.get("spec", {}) for volume in survey.read().of(kinds.PERSISTENT_VOLUME).items):
        survey.want(kinds.CSI_NODE, DECLARED)
    return survey.read()
