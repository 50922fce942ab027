"""Adds to an expected pod what admission can be seen to add: in its namespace's annotations, and in its present pods.

We can't ask a webhook what it will do, but a pod that differs from its template shows what was done the last time.
What our own admission policies do is worked out from the rules.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import msgspec

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, controller_of, labels_of, namespace_of, uid_of
from kubectl_pool.core.node_affinity import AffinityConflictError, required_terms
from kubectl_pool.core.objects import Container, Labels, NodeSelectorTerm, Pod, PodSpec, Toleration, Workload
from kubectl_pool.core.pods import DEFAULT_SCHEDULER
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.taints import toleration_text
from kubectl_pool.core.templates import Template, usual_pod_spec
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.core.workload_kinds import CHILD_KINDS, workload_kind_of
from kubectl_pool.engine.admission.installed import InstalledPolicies, want_for_installed_policies
from kubectl_pool.engine.fit.expected_pods import ExpectedPod
from kubectl_pool.engine.fit.reasons import Cause, Reason
from kubectl_pool.engine.pin_spec.admission_additions import spec_before_admission
from kubectl_pool.engine.pin_spec.spec import with_selectors
from kubectl_pool.engine.pin_spec.terms import intersect_terms
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.workloads.workload_pods import PodsByWorkload
from kubectl_pool.model.needs import Needs

_NODE_SELECTOR_KEYS = ("scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector")
_DEFAULT_TOLERATIONS = "scheduler.alpha.kubernetes.io/defaultTolerations"
_ALLOWED_TOLERATIONS = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"


def want_for_observed_admission(needs: Needs) -> None:
    """Asks for what `ObservedAdmission` reads, beside what `Fit` and `PodsByWorkload` do."""
    needs.want_optional(kinds.NAMESPACE)
    want_for_installed_policies(needs)


class ObservedAdmission:
    """Completes expected pods from what one snapshot shows of admission."""

    def __init__(self, membership: Membership, pods: PodsByWorkload) -> None:
        self._membership = membership
        self._snapshot = membership.snapshot
        self._pods = pods
        self._installed = InstalledPolicies(membership)
        self._selectors: dict[str, Labels] = {}

    def completed(self, expected: ExpectedPod, template: Template) -> ExpectedPod:
        """Returns the pod with what admission would add to it, and with a reason if admission would reject it."""
        pod, reasons = self._observed(expected, template, self._installed.lasting_spec)
        spec, refusal, doubt = self._installed.admitted(pod)
        reasons += (Reason(Cause.ADMISSION, refusal),) if refusal else ()
        reasons += (Reason.unknown(doubt),) if doubt else ()
        return ExpectedPod({**pod, "spec": spec}, reasons)

    def without_our_policies(self, expected: ExpectedPod, template: Template) -> ExpectedPod:
        """Returns the pod as `completed` does, but as if the policies of `enforce` were not installed."""
        return self._observed(expected, template, spec_before_admission)

    def _observed(self, expected: ExpectedPod, template: Template, spec_of: Callable[[Pod], PodSpec]) -> ExpectedPod:
        """`spec_of` returns what counts of the spec of a present pod."""
        spec, reasons = expected.pod["spec"], list(expected.reasons)
        namespace = namespace_of(expected.pod)
        if (witness := self._newest_pod_with_its_template(template)) is not None:
            pod, source = witness
            spec = _with_additions(spec, spec_of(pod), source, is_per_node=template.role is PodRole.PER_NODE)
        elif selector := self._selector_of_unknown_origin(template):
            text = f"its pods select {Selector.from_labels(selector)}, which may be an older template's or admission's"
            reasons.append(Reason.unknown(text))

        selector, own = self._namespace_selector(namespace), spec.get("nodeSelector", {})
        if clashes := sorted(key for key in selector if own.get(key, selector[key]) != selector[key]):
            text = f"its nodeSelector differs from that of its namespace in {clashes[0]}, so no pod would be admitted"
            reasons.append(Reason(Cause.ADMISSION, text))
        tolerations = [*spec.get("tolerations", ()), *self._tolerations_in(namespace, _DEFAULT_TOLERATIONS)]
        spec = spec | {"nodeSelector": {**selector, **own}, "tolerations": tolerations}
        return ExpectedPod({**expected.pod, "spec": spec}, tuple(reasons))

    def forbidden_toleration(self, namespace: str, tolerations: Iterable[Toleration]) -> Toleration | None:
        """Returns one of the tolerations that the namespace's list of allowed ones, if it has one, does not cover."""
        allowed = self._tolerations_in(namespace, _ALLOWED_TOLERATIONS)
        return next((each for each in tolerations if allowed and not any(_covers(a, each) for a in allowed)), None)

    def _annotations(self, name: str) -> Labels:
        namespace = self._snapshot.of(kinds.NAMESPACE).get(name)
        return annotations_of(namespace) if namespace else {}

    def _tolerations_in(self, namespace: str, key: str) -> list[Toleration]:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(self._annotations(namespace).get(key, ""), type=list[Toleration])
        return []

    def _namespace_selector(self, namespace: str) -> Labels:
        """Returns the nodeSelector that the namespace imposes. Its annotation does nothing unless a plugin is on."""
        if namespace not in self._selectors:
            texts = (self._annotations(namespace).get(key, "") for key in _NODE_SELECTOR_KEYS)
            pairs = (pair.partition("=") for text in texts for pair in text.split(","))
            selector = {key.strip(): value.strip() for key, equals, value in pairs if equals}
            pods = self._snapshot.pods.within(namespace) if selector else []
            if pods and not any(selector.items() <= pod["spec"].get("nodeSelector", {}).items() for pod in pods):
                self._membership.warnings.add(
                    f"namespace {namespace} has a node selector, {Selector.from_labels(selector)}, that none of its "
                    "pods has; we take it that the cluster does not enforce it"
                )
                selector = {}
            self._selectors[namespace] = selector
        return self._selectors[namespace]

    def _selector_of_unknown_origin(self, template: Template) -> Labels:
        """Returns the nodeSelector pairs of the newest pod that neither its template nor its namespace has."""
        if not (pod := max(self._pods.of(template), key=_created, default=None)):
            return {}
        known = {*template.spec.get("nodeSelector", {}), *self._namespace_selector(namespace_of(pod))}
        return {key: value for key, value in pod["spec"].get("nodeSelector", {}).items() if key not in known}

    def _newest_pod_with_its_template(self, template: Template) -> tuple[Pod, PodSpec] | None:
        """Returns the newest pod whose template is still known, and the spec of that template."""
        for pod in sorted(self._pods.of(template), key=_created, reverse=True):
            controller = self._membership.ownership.owner_chain(pod).owners[0]
            if _is_from_current_template(pod, controller):
                is_own = uid_of(controller) == uid_of(template.workload)
                if source := template.spec if is_own else usual_pod_spec(controller):
                    return pod, source
        return None


def _created(pod: Pod) -> str:
    return pod["metadata"].get("creationTimestamp", "")


def _is_from_current_template(pod: Pod, controller: Workload) -> bool:
    """Whether the controller's template is the one that made the pod. Otherwise an edit would look like admission."""
    if revision := value_at(controller, "status", "updateRevision"):
        return bool(labels_of(pod).get(workload_kind_of(controller).revision_label or "") == revision)
    is_one_revision = kind_of(controller) in CHILD_KINDS and controller_of(controller) is not None
    return is_one_revision or controller["metadata"].get("generation", 1) == 1


def _with_additions(spec: PodSpec, admitted: PodSpec, source: PodSpec, *, is_per_node: bool) -> PodSpec:
    """Returns the spec with whatever the admitted pod has and the template that it came from has not."""
    spec = spec.copy()
    had = source.get("nodeSelector", {})
    added = {key: value for key, value in admitted.get("nodeSelector", {}).items() if key not in had}
    spec["nodeSelector"] = added | spec.get("nodeSelector", {})
    known = [*map(toleration_text, source.get("tolerations", ()))]
    more = (each for each in admitted.get("tolerations", ()) if toleration_text(each) not in known)
    spec["tolerations"] = [*spec.get("tolerations", ()), *more]
    spec["containers"] = [*spec.get("containers", ()), *_new(admitted.get("containers"), source.get("containers"))]
    sidecars = _new(admitted.get("initContainers"), source.get("initContainers"))
    spec["initContainers"] = [*spec.get("initContainers", ()), *sidecars]
    if "schedulerName" in admitted and source.get("schedulerName", DEFAULT_SCHEDULER) == DEFAULT_SCHEDULER:
        spec["schedulerName"] = admitted["schedulerName"]
    # The controller of a pod on each node writes that node into the pod's affinity itself.
    if not is_per_node and (terms := _new_terms(admitted, source)):
        with suppress(AffinityConflictError):
            both = intersect_terms(required_terms(spec.get("affinity")), terms)
            spec = with_selectors(spec, spec["nodeSelector"], both)
    return spec


def _new(admitted: Sequence[Container] | None, source: Sequence[Container] | None) -> list[Container]:
    names = {container.get("name") for container in source or ()}
    return [container for container in admitted or () if container.get("name") not in names]


def _new_terms(admitted: PodSpec, source: PodSpec) -> list[NodeSelectorTerm]:
    """Returns the pod's required terms less the template's expressions, or none if that leaves a term empty."""
    own = [each for term in required_terms(source.get("affinity")) for each in term.get("matchExpressions", ())]
    terms = required_terms(admitted.get("affinity"))
    added = [[each for each in term.get("matchExpressions", ()) if each not in own] for term in terms]
    return [{"matchExpressions": expressions} for expressions in added] if all(added) else []


def _covers(allowed: Toleration, toleration: Toleration) -> bool:
    is_any_value = allowed.get("operator") == "Exists"
    return (
        (allowed.get("key", "") == toleration.get("key", "") or (is_any_value and not allowed.get("key")))
        and allowed.get("effect", "") in ("", toleration.get("effect"))
        and (is_any_value or (toleration.get("operator"), toleration.get("value")) == ("Equal", allowed.get("value")))
    )
