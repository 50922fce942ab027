"""The command `check`."""

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.pods import is_finished
from kubectl_pool.engine.pin.context import PinContext
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reports.findings.pins import pin_findings, templates_under_review, want_for_pin_findings
from kubectl_pool.engine.reports.findings.pools import pool_findings, want_for_pool_findings
from kubectl_pool.engine.reports.findings.teams import team_findings
from kubectl_pool.engine.teams.waiting import want_for_waiting
from kubectl_pool.model.findings import Finding, worst_first
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reports import Report
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.review import read_for_review


def check(cluster: Cluster, policy: Policy) -> Report[Finding]:
    reader = SnapshotReader(cluster, None, fallback=cluster.namespace)
    want_for_pool_findings(reader)
    want_for_pin_findings(reader)
    if policy.has_shares:
        want_for_waiting(reader)
    membership = Membership(policy, read_for_review(reader, [policy], for_pins=True))
    context = PinContext(membership)
    members = [membership.member(pod) for pod in membership.snapshot.pods.items if not is_finished(pod)]
    templates = templates_under_review(context)
    expected = [each.pod for each in templates]
    findings = [*pool_findings(membership, members, expected), *team_findings(membership, members, expected)]
    return membership.report(worst_first([*findings, *pin_findings(context, templates)]))
