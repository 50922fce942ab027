"""`validate`, `check` and `diff`."""

from collections.abc import Callable, Iterable, Sequence

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, Fields
from kubectl_pool.core.pods import is_finished
from kubectl_pool.engine.pin.planner import Pinning
from kubectl_pool.engine.pin.subjects import Subject, all_subjects
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reports.diff import differences
from kubectl_pool.engine.reports.findings.lint import lint
from kubectl_pool.engine.reports.findings.pins import pin_findings
from kubectl_pool.engine.reports.findings.pools import pool_findings
from kubectl_pool.model.findings import Code, Difference, Finding, Severity, finding
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reports import Report
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations import needs
from kubectl_pool.operations.survey import Survey
from kubectl_pool.rulefile.problems import RulesError


def validate(load: Callable[[], Policy]) -> Report[Finding]:
    try:
        return Report(_worst_first(lint(load())))
    except RulesError as error:
        return Report([finding(Code.INVALID_RULE, p.kind, "", p.name, p.message, p.location) for p in error.problems])


def check(cluster: Cluster, policy: Policy) -> Report[Finding]:
    survey = Survey(cluster, None, fallback=cluster.namespace)
    survey.want(kinds.POD, Fields.of("spec.preemptionPolicy", "spec.schedulingGates"))
    survey.want(kinds.POD, Fields.of("spec.affinity.nodeAffinity", "spec.tolerations"))
    membership = Membership(policy, _read(survey, [policy], for_pins=True))
    pinning = Pinning(membership)
    members = [membership.member(pod) for pod in membership.snapshot.pods.items if not is_finished(pod)]
    subjects = [(subject, pinning.unpinned_pod(subject.workload)) for subject in _subjects(membership)]
    findings = pool_findings(membership, members, (pod for _, pod in subjects))
    return membership.report(_worst_first([*findings, *pin_findings(pinning, subjects)]))


def diff(cluster: Cluster, old: Policy, new: Policy) -> Report[Difference]:
    survey = Survey(cluster, None, fallback=cluster.namespace)
    needs.want_order(survey, [*old.pool_order_keys(), *new.pool_order_keys()])
    snapshot = _read(survey, [old, new], for_pins=bool(old.pins or new.pins))
    before, after = Membership(old, snapshot), Membership(new, snapshot)
    items = list(differences(before, after, _subjects(after)))
    for message in before.warnings.messages():
        if message not in after.warnings.messages():
            after.warnings.add(f"in the old rules: {message}")
    return after.report(items)


def _read(survey: Survey, policies: Sequence[Policy], *, for_pins: bool) -> Snapshot:
    survey.want(kinds.NODE, DECLARED)
    for policy in policies:
        needs.want_membership(survey, policy)
    survey.want_owners(None, DECLARED)
    if for_pins:
        for policy in policies:
            needs.want_templates_matched(survey, policy)
        for kind in sorted(needs.workload_kinds(survey.cluster)):
            survey.want(kind, DECLARED)
    survey.read(needs=[kinds.POD])
    return needs.read_workloads(survey, [])


def _subjects(membership: Membership) -> list[Subject]:
    return all_subjects(membership.snapshot, membership.ownership, lambda _: True)


def _worst_first(findings: Iterable[Finding]) -> list[Finding]:
    severities, codes = list(Severity), list(Code)
    return sorted(
        findings, key=lambda f: (severities.index(f.severity), codes.index(f.code), f.namespace or "", f.name or "")
    )
