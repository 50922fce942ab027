"""One run of `enforce --apply`, from the plan to the pod that shows the policies at work."""

from dataclasses import replace

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.model.enforce_plan import EnforcePlan
from kubectl_pool.model.enforcement import Action, EnforceOptions
from kubectl_pool.model.findings import Finding, FindingCode
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.operations.check import foresee_enforcing
from kubectl_pool.operations.enforce import enforce
from kubectl_pool.operations.install.apply import Installer
from kubectl_pool.operations.install.plan import mutating_api_of, policy_changes, settings_given_up
from kubectl_pool.operations.probe import Probe
from kubectl_pool.operations.write.failures import refusal_for
from kubectl_pool.operations.write.run import Run
from kubectl_pool.operations.write.sequence import WritingOperation


class InstallOperation(WritingOperation[EnforcePlan]):
    """Makes a cluster's admission policies those that `enforce` prints."""

    def __init__(self, rules: RuleSet, options: EnforceOptions, action: Action) -> None:
        self._rules, self._options, self._action = rules, options, action
        self._fingerprint = ""
        self._namespaces: list[str] = []
        self._probe: Probe | None = None

    def plan(self, cluster: Cluster) -> EnforcePlan:
        mutating_api = mutating_api_of(cluster) if self._options.mutate else "v1"
        compiled = enforce(self._rules, self._options, self._action, mutating_api)
        changes = list(policy_changes(cluster, compiled.objects))
        view, findings = foresee_enforcing(cluster, self._rules, self._options)
        self._fingerprint = compiled.source.fingerprint
        self._namespaces = list(map(namespace_of, view.snapshot.pods.items))
        shut_out = [each for each in findings if each.code in (FindingCode.SHUT_OUT, FindingCode.WOULD_BE_SHUT_OUT)]
        warnings = [
            *map(Message, compiled.warnings),
            *settings_given_up(changes, self._options),
            *map(_as_warning, findings),
        ]
        warnings += view.warnings.messages()
        return EnforcePlan(changes, len(shut_out), warnings, view.snapshot.unreadable)

    def server_dry_run(self, cluster: LiveCluster, plan: EnforcePlan) -> EnforcePlan:
        """It also finds out whether a pod can be tried. Only policies that can do no harm are installed unproved."""
        writer = Writer(cluster, dry_run=True)
        for change in plan.writes:
            try:
                writer.replace(change.before, change.wanted)
            except PoolError as error:
                return plan.as_failed(change.kind, refusal_for(error))
        probe = Probe(cluster, self._namespaces, [self._options])
        if probe.send():
            self._probe = probe
        elif self._options.mutate or self._action is Action.DENY:
            return plan.as_failed(
                kinds.VALIDATING_POLICY, Refusal(RefusalCode.SERVER_REFUSED, probe.failure, Hint.PROBE_ELSEWHERE)
            )
        return plan if self._probe else replace(plan, warnings=[*plan.warnings, Message(probe.failure)])

    def apply(self, cluster: LiveCluster, plan: EnforcePlan, run: Run) -> EnforcePlan:
        return plan if plan.failed else Installer(cluster, self._probe, run).carry_out(plan, self._fingerprint)


def _as_warning(finding: Finding) -> Message:
    where = f" in {finding.namespace}" if finding.namespace else ""
    return finding.message.prefixed(f"{finding.code}: {str(finding.kind).lower()}/{finding.name}{where}: ")
