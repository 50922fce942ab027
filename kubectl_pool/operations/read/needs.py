"""What must be read to evaluate some rules. Nothing else is fetched or decoded."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, REQUESTS, STANDING, Fields, value_at
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.objects import Pod, PodSpec, Workload
from kubectl_pool.core.pod_affinity import raw_terms
from kubectl_pool.core.templates import borrowed_template, template_spec
from kubectl_pool.core.workloads import CHILD_KIND
from kubectl_pool.engine.fit.volumes import claim_names
from kubectl_pool.engine.pools.guessing import guess_policy
from kubectl_pool.engine.pools.matching import sees_pins
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.model.policy import By, Expression, Matcher, OrderKey, Policy
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.reader import Survey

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


def want_templates_matched(survey: Survey, policy: Policy | None) -> None:
    """Enough to tell a template's home and PinPolicies."""
    want_admission(survey)
    if policy:
        want_matchers(survey, [*policy.pool_matchers(), *policy.pin_matchers()])


def workload_kinds(cluster: Cluster) -> set[GroupKind]:
    """Those to list when none is named. Any other kind is found through its pods."""
    return {*kinds.BUILT_IN_WORKLOADS, *filter(cluster.serves, kinds.CUSTOM_WORKLOADS)}


def want_room(survey: Survey) -> None:
    """The pods of every namespace take up room and can repel, wherever the command itself looks."""
    survey.within(None).want(kinds.POD, DECLARED)
    survey.want(kinds.NODE, DECLARED)


def read_workloads(survey: Survey, named: Sequence[Workload]) -> Snapshot:
    """Reads what is wanted, then the owners of the named objects, and any workload that lends its template."""
    for rollout in survey.read(also_owners_of=named).of(kinds.ARGO_ROLLOUT).items:
        if borrowed := borrowed_template(rollout):
            survey.want(borrowed.kind, DECLARED)
    return survey.read()


def read_for_placing(survey: Survey, subjects: Sequence[Any]) -> Snapshot:
    """Reads on, for what only some pods need. The subjects are pods or workloads."""
    specs = (each.get("spec") if kind_of(each) == kinds.POD else template_spec(each) for each in subjects)
    pods = [Pod(metadata={}, spec=cast(PodSpec, spec)) for spec in specs if spec]
    if any(pod["spec"].get("runtimeClassName") for pod in pods):
        survey.want(kinds.RUNTIME_CLASS, DECLARED)
    if any(map(claim_names, pods)) or any(value_at(each, "spec", "volumeClaimTemplates") for each in subjects):
        survey.want(kinds.CLAIM, DECLARED)
        survey.want(kinds.PERSISTENT_VOLUME, DECLARED)
    terms = [term for pod in pods for term in raw_terms(pod, "podAffinity")]
    terms += (term for pod in (*pods, *survey.read().pods.items) for term in raw_terms(pod, "podAntiAffinity"))
    if any(term.get("namespaceSelector") for term in terms):
        survey.within(None).want(kinds.NAMESPACE)
    if any("csi" in volume.get("spec", {}) for volume in survey.read().of(kinds.PERSISTENT_VOLUME).items):
        survey.want(kinds.CSI_NODE, DECLARED)
    return survey.read()
