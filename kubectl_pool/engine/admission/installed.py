"""The policies of `enforce` that a cluster has, and whether they still say what the rules do."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, value_at
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.nodes.taints import toleration_text
from kubectl_pool.core.objects import Json, Pod, PodSpec
from kubectl_pool.core.pods.node_affinity import required_terms
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.admission.decisions import PolicyDecision, PolicyDecisions, Reach, RuleDemand, is_exempt
from kubectl_pool.engine.admission.digest import rules_digest
from kubectl_pool.engine.admission.gating import gated_again
from kubectl_pool.engine.admission.node_sets import TooManyTermsError
from kubectl_pool.engine.pin_spec.admission_additions import spec_before_admission
from kubectl_pool.engine.pin_spec.releases import spec_before_release
from kubectl_pool.engine.pools.cluster_view import ClusterView, PoolName
from kubectl_pool.model.enforcement import (
    ADDITIONS_ANNOTATION,
    POLICY_NAME,
    SOURCE_ANNOTATION,
    EnforceOptions,
    PoliciesAtWork,
    PolicySource,
)
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.reports import Standing


def want_for_installed_policies(needs: Needs) -> None:
    """Asks for what `InstalledPolicies` reads, beside what the matchers of pools and PinPolicies do."""
    needs.want_version()
    needs.want_optional(kinds.VALIDATING_POLICY)
    needs.want_optional(kinds.MUTATING_POLICY)
    needs.want_optional(kinds.VALIDATING_BINDING, DECLARED)
    needs.want_optional(kinds.MUTATING_BINDING, DECLARED)


class InstalledPolicy(NamedTuple):
    """One of our two policies, with its bindings."""

    kind: GroupKind
    options: EnforceOptions | None
    """It is None if its annotation is gone, or is that of a later release."""
    is_current: bool
    is_of_version_1: bool
    is_bound: bool
    covers_all_pods: bool
    """Whether it has a binding that nobody has narrowed to some of the pods."""
    is_idle: bool
    """Whether a dry run has shown that it does nothing, in spite of such a binding."""
    denies: bool

    @property
    def is_foreseeable(self) -> bool:
        """Whether the rules tell what it does to each pod."""
        return self.is_current and self.covers_all_pods and not self.is_idle


class Admitted(NamedTuple):
    """A new pod's spec as the installed policies leave it."""

    spec: PodSpec
    refusal: str | None = None
    """Why they refuse the pod or leave it no node, if they do."""
    doubt: str | None = None
    """Why they may do more to the pod than we can foresee, if they may."""


class InstalledPolicies:
    """Our admission policies in one snapshot."""

    def __init__(self, view: ClusterView, at_work: PoliciesAtWork | None = None) -> None:
        """`at_work` is what a dry run has shown. With none, a policy that has a binding is taken to work."""
        self._view = view
        self._snapshot = view.snapshot
        self.validating = self._installed(
            kinds.VALIDATING_POLICY, kinds.VALIDATING_BINDING, not at_work or at_work.validating
        )
        self.mutating = self._installed(kinds.MUTATING_POLICY, kinds.MUTATING_BINDING, not at_work or at_work.mutating)

    @property
    def are_known(self) -> bool:
        """Whether all of them could be read. A server may have no mutating policies at all."""
        is_any_unread = any(self._snapshot.of(kind).unreadable for kind in kinds.ADMISSION_KINDS)
        return self._snapshot.of(kinds.VALIDATING_POLICY).complete and not is_any_unread

    @property
    def covering_all_pods(self) -> list[InstalledPolicy]:
        return [each for each in (self.validating, self.mutating) if each and each.covers_all_pods]

    def exempt(self, pod: Pod) -> bool:
        """Whether the pod is one that `enforce` always lets be, or that an installed policy was told to."""
        installed = (each.options for each in (self.validating, self.mutating) if each and each.options)
        return any(is_exempt(pod, self._view.rules, options) for options in (EnforceOptions(), *installed))

    def forbids(self, pod: Pod, home: PoolName, host: PoolName) -> bool:
        """Whether the lending rules forbid the host's nodes to a pod with this home, or with none.

        A closed pool is closed to a pod with no home too, unless that pod is exempt.
        """
        standing = self._view.standing_on(pod, home, host)
        if standing is Standing.UNCLAIMED and isinstance(host, str):
            return self._view.rules.pools[host].is_closed and not self.exempt(pod)
        return standing is Standing.TRESPASSING

    def confines(self, pod: Pod) -> bool:
        """Whether the mutating policy is known to give this new pod what the rules want for it."""
        return self._mutation is not None and isinstance(self._mutation.demand(pod), RuleDemand)

    def admitted(self, pod: Pod) -> Admitted:
        """Returns what becomes of a new pod, as far as the present rules tell."""
        decision = self._mutation.of(pod) if self._mutation else None
        spec = decision.mutated if isinstance(decision, PolicyDecision) else pod["spec"]
        strands = self.mutating is not None and self.mutating.is_of_version_1
        if strands and isinstance(decision, PolicyDecision) and decision.reach is Reach.HOPELESS:
            why = decision.why_invalid(is_mutated=True)
            return Admitted(spec, f"the admission policy {POLICY_NAME} leaves it no node: {why}")
        if doubt := self._doubt(pod):
            return Admitted(spec, doubt=doubt)
        if not (self.validating and self._denial and isinstance(judged := self._denial.of(pod), PolicyDecision)):
            return Admitted(spec)
        # A policy that was compiled with a mutating one lets in whatever that would confine, even if it does not run.
        trusts_mutation = self._denial.options.mutate and not self.validating.is_of_version_1
        is_mutated = trusts_mutation or isinstance(decision, PolicyDecision)
        why = judged.why_invalid(is_mutated=is_mutated)
        if skipped := judged.objection_of_queue(is_mutated=is_mutated):
            why = f"{why}; {skipped.way_out}"
        return Admitted(spec, why and f"the admission policy {POLICY_NAME} refuses it: {why}")

    def renewed(self, pod: Pod) -> Pod | None:
        """Returns a mutated pod as it would be if it were created under the present rules, if that is different."""
        if ADDITIONS_ANNOTATION not in annotations_of(pod):
            return None
        spec, is_gone = spec_before_admission(pod), self.are_known and not (self.mutating and self.mutating.is_bound)
        if not is_gone:
            if self._view.rules.guessed:
                return None
            with suppress(TooManyTermsError):
                decision = self._by_present_rules.of({**pod, "spec": spec})
                if decision is UNKNOWN or (decision and decision.reach is Reach.HOPELESS):
                    return None
                spec = decision.mutated if decision else spec
        if _placement(spec) == _placement(pod["spec"]):
            return None
        annotations = {key: value for key, value in annotations_of(pod).items() if key != ADDITIONS_ANNOTATION}
        return {**pod, "metadata": pod["metadata"] | {"annotations": annotations}, "spec": spec}

    @cached_property
    def _by_present_rules(self) -> PolicyDecisions:
        options = self.mutating.options if self.mutating else None
        return PolicyDecisions(self._view, options or EnforceOptions(mutate=True))

    def denies_unconfined_pods(self, namespace: str) -> bool:
        """Whether a pod there must bring its own pin, if the rules keep it to some nodes. This needs no rules."""
        options = self.validating.options if self.validating and self.validating.denies else None
        return bool(options and not options.mutate and not options.exempts(namespace))

    def _doubt(self, pod: Pod) -> str | None:
        denying = self.validating if self.validating and self.validating.denies else None
        for policy in filter(None, (denying, self.mutating)):
            if is_exempt(pod, self._view.rules, policy.options or EnforceOptions()):
                continue
            if policy.is_bound and not (policy.is_foreseeable or policy.is_idle):
                why = "has been narrowed to some pods" if policy.is_current else "was not compiled from these rules"
                return f"the admission policy {POLICY_NAME} may confine or refuse it, and {why}"
            if policy.options and policy.options.mutate and not (self.mutating or self._were_mutating_policies_read):
                return "the mutating admission policy could not be read"
        return None

    @property
    def _were_mutating_policies_read(self) -> bool:
        return all(self._snapshot.of(kind).complete for kind in (kinds.MUTATING_POLICY, kinds.MUTATING_BINDING))

    def lasting_spec(self, pod: Pod) -> PodSpec:
        """Returns an existing pod's spec, less what the mutating policy added if `admitted` knows better by now."""
        is_foreseeable = self._mutation or (self.are_known and not (self.mutating and self.mutating.is_bound))
        return gated_again(pod, spec_before_admission(pod) if is_foreseeable else spec_before_release(pod))

    @cached_property
    def _mutation(self) -> PolicyDecisions | None:
        return self._decisions(self.mutating)

    @cached_property
    def _denial(self) -> PolicyDecisions | None:
        return self._decisions(self.validating) if self.validating and self.validating.denies else None

    def _decisions(self, policy: InstalledPolicy | None) -> PolicyDecisions | None:
        return (
            PolicyDecisions(self._view, policy.options) if policy and policy.options and policy.is_foreseeable else None
        )

    def _installed(self, kind: GroupKind, binding_kind: GroupKind, may_work: bool) -> InstalledPolicy | None:
        listing = self._snapshot.of(binding_kind)
        if (policy := self._snapshot.of(kind).get(POLICY_NAME)) is None or listing.unreadable:
            return None
        source = source_of(policy)
        bindings = [each["spec"] for each in listing.items if value_at(each, "spec", "policyName") == POLICY_NAME]
        whole = [spec for spec in bindings if not is_narrowed(spec)]
        return InstalledPolicy(
            kind,
            source.options if source else None,
            is_current=source is not None and source.rules == rules_digest(self._view.rules),
            is_of_version_1=source is not None and source.version == 1,
            is_bound=bool(bindings),
            covers_all_pods=bool(whole),
            is_idle=bool(whole) and not may_work,
            denies=any("Deny" in spec.get("validationActions", ()) for spec in whole),
        )


def _placement(spec: PodSpec) -> object:
    return required_terms(spec.get("affinity")), set(map(toleration_text, spec.get("tolerations", ())))


def source_of(policy: Any) -> PolicySource | None:
    """Returns what a policy was compiled from, or None if its annotation is gone or is that of a later release."""
    try:
        return msgspec.json.decode(annotations_of(policy).get(SOURCE_ANNOTATION, ""), type=PolicySource)
    except (msgspec.DecodeError, RecursionError):
        return None


def is_narrowed(binding: Json) -> bool:
    """Whether the spec of a binding applies its policy to only some of the pods."""
    return any(value for key, value in (binding.get("matchResources") or {}).items() if key != "matchPolicy")
