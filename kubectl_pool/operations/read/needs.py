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
from kubectl_pool.engine.fit.volumes import volume_claim_names
from kubectl_pool.engine.pools.guessing import guess_policy
from kubectl_pool.engine.pools.matching import reads_pinned_fields
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.model.policy import By, Expression, Matcher, OrderKey, Policy
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.reader import SnapshotReader

_NODE_SELECTOR = Fields.of("spec.nodeSelector")


def want_membership(reader: SnapshotReader, policy: Policy | None) -> None:
    """Enough for every pod's home, host and standing. With no policy, for the one that will be guessed."""
    reader.want(kinds.POD, STANDING if policy else STANDING | _NODE_SELECTOR)
    reader.want(kinds.NODE)
    if policy:
        want_matchers(reader, policy.pool_matchers())


def membership_of(policy: Policy | None, snapshot: Snapshot) -> Membership:
    return Membership(policy or guess_policy(snapshot.nodes.items), snapshot)


def want_matchers(reader: SnapshotReader, matchers: Iterable[Matcher]) -> None:
    for matcher in matchers:
        if matcher.namespace_selector:
            reader.want(kinds.NAMESPACE)
        if matcher.node_selector:
            reader.want(kinds.POD, _NODE_SELECTOR)
        if matcher.services:
            reader.want(kinds.SERVICE, DECLARED)
        for workload in matcher.workloads:
            kind = reader.resolve(workload.type)
            if kind in CHILD_KIND:
                reader.want_owners([CHILD_KIND[kind]])
            elif kind not in kinds.BUILT_IN_WORKLOADS:
                reader.want_owners()
        if matcher.where:
            want_expression(reader, matcher.where)
            if reads_pinned_fields(matcher.where):
                reader.want(kinds.POD, Fields(whole=frozenset({("spec", "affinity"), ("spec", "tolerations")})))
                reader.want_owners()


def want_order(reader: SnapshotReader, keys: Iterable[OrderKey]) -> None:
    for key in keys:
        if key.expression:
            want_expression(reader, key.expression)
        elif key.by is By.REQUEST:
            reader.want(kinds.POD, REQUESTS)
        elif key.by is By.QOS:
            reader.want(kinds.POD, Fields.of("status.qosClass"))


def want_expression(reader: SnapshotReader, expression: Expression) -> None:
    reader.want(kinds.POD, Fields(whole=expression.reads))


def want_admission(reader: SnapshotReader) -> None:
    """Enough to foresee the pod that a template would make."""
    reader.want(kinds.LIMIT_RANGE, DECLARED)
    reader.want(kinds.PRIORITY_CLASS, DECLARED)


def want_templates_matched(reader: SnapshotReader, policy: Policy | None) -> None:
    """Enough to tell a template's home and PinPolicies."""
    want_admission(reader)
    if policy:
        want_matchers(reader, [*policy.pool_matchers(), *policy.pin_matchers()])


def workload_kinds(cluster: Cluster) -> set[GroupKind]:
    """Those to list when none is named. Any other kind is found through its pods."""
    return {*kinds.BUILT_IN_WORKLOADS, *filter(cluster.serves, kinds.CUSTOM_WORKLOADS)}


def want_room(reader: SnapshotReader) -> None:
    """The pods of every namespace take up room and can repel, wherever the command itself looks."""
    reader.within(None).want(kinds.POD, DECLARED)
    reader.want(kinds.NODE, DECLARED)


def read_workloads(reader: SnapshotReader, named: Sequence[Workload]) -> Snapshot:
    """Reads what is wanted, then the owners of the named objects, and any workload that lends its template."""
    for rollout in reader.read(also_owners_of=named).of(kinds.ARGO_ROLLOUT).items:
        if borrowed := borrowed_template(rollout):
            reader.want(borrowed.kind, DECLARED)
    return reader.read()


def read_for_placing(reader: SnapshotReader, subjects: Sequence[Any]) -> Snapshot:
    """Reads on, for what only some pods need. The subjects are pods or workloads."""
    specs = (each.get("spec") if kind_of(each) == kinds.POD else template_spec(each) for each in subjects)
    pods = [Pod(metadata={}, spec=cast(PodSpec, spec)) for spec in specs if spec]
    if any(pod["spec"].get("runtimeClassName") for pod in pods):
        reader.want(kinds.RUNTIME_CLASS, DECLARED)
    if any(map(volume_claim_names, pods)) or any(value_at(each, "spec", "volumeClaimTemplates") for each in subjects):
        reader.want(kinds.PERSISTENT_VOLUME_CLAIM, DECLARED)
        reader.want(kinds.PERSISTENT_VOLUME, DECLARED)
    terms = [term for pod in pods for term in raw_terms(pod, "podAffinity")]
    terms += (term for pod in (*pods, *reader.read().pods.items) for term in raw_terms(pod, "podAntiAffinity"))
    if any(term.get("namespaceSelector") for term in terms):
        reader.within(None).want(kinds.NAMESPACE)
    if any("csi" in volume.get("spec", {}) for volume in reader.read().of(kinds.PERSISTENT_VOLUME).items):
        reader.want(kinds.CSI_NODE, DECLARED)
    return reader.read()
