"""Adds to an expected pod what admission can be seen to add: in its namespace's annotations, and in its present pods.

We can't ask a webhook what it will do, but a pod that differs from its template shows what was done the last time.
What our own admission policies do is worked out from the rules.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, controller_of, labels_of, name_of, namespace_of, uid_of
from kubectl_pool.core.nodes.taints import toleration_text
from kubectl_pool.core.objects import Container, Labels, NodeSelectorTerm, Pod, PodSpec, Toleration, Workload
from kubectl_pool.core.pods.admission import covers, priority_class_of
from kubectl_pool.core.pods.node_affinity import AffinityConflictError, required_terms
from kubectl_pool.core.pods.state import DEFAULT_SCHEDULER, creation_order
from kubectl_pool.core.quantities import parse_quantity
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.workloads.kind import Lifetime, PodRole
from kubectl_pool.core.workloads.table import CHILD_KINDS, workload_kind_of
from kubectl_pool.core.workloads.templates import Template, usual_pod_spec
from kubectl_pool.engine.admission.installed import InstalledPolicies, want_for_installed_policies
from kubectl_pool.engine.fit.expected_pods import ExpectedPod, expected_pod, replica
from kubectl_pool.engine.fit.reasons import Cause, Reason
from kubectl_pool.engine.pin_spec.admission_additions import spec_before_admission
from kubectl_pool.engine.pin_spec.spec import with_selectors
from kubectl_pool.engine.pin_spec.terms import intersect_terms
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.workloads.update_strategy import comes_back_updated, has_ordinals, ordinal_index
from kubectl_pool.engine.workloads.workload_pods import template_of_pod
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.queue import RELEASED_ANNOTATION

_NODE_SELECTOR_KEYS = ("scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector")
_DEFAULT_TOLERATIONS = "scheduler.alpha.kubernetes.io/defaultTolerations"
_ALLOWED_TOLERATIONS = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"
_ADDED_WHOLE = ("priorityClassName", "priority", "preemptionPolicy", "overhead", "topologySpreadConstraints")
_OF_ONE_POD = (ADDITIONS_ANNOTATION, RELEASED_ANNOTATION)
_ABOUT_OTHER_PODS = ("podAffinity", "podAntiAffinity")


def want_for_observed_admission(needs: Needs) -> None:
    """Asks for what `ObservedAdmission` reads, beside what `Fit` and `PodsByWorkload` do."""
    needs.want_optional(kinds.NAMESPACE)
    want_for_installed_policies(needs)


class ObservedAdmission:
    """Completes expected pods from what one snapshot shows of admission."""

    def __init__(self, view: ClusterView, installed: InstalledPolicies) -> None:
        self._view, self._snapshot, self._ownership = view, view.snapshot, view.ownership
        self._pods, self._installed = view.workload_pods, installed
        self._selectors: dict[str, Labels] = {}
        self._expected: dict[Template, ExpectedPod] = {}
        self._witnesses: dict[Template, tuple[Pod, PodSpec] | None] = {}

    def completed(self, expected: ExpectedPod, template: Template) -> ExpectedPod:
        """Returns the pod with what admission would add to it, and with a reason if admission would reject it."""
        return self._under_our_policies(self._observed(expected, template, self._installed.lasting_spec))

    def without_our_policies(self, expected: ExpectedPod, template: Template) -> ExpectedPod:
        """Returns the pod as `completed` does, but as if the policies of `enforce` were not installed."""
        return self._observed(expected, template, spec_before_admission)

    def replacement_of(self, pod: Pod) -> ExpectedPod:
        """Returns what the pod's controller would create in its place.

        That is a copy of the pod if it has no template, or if a partition keeps it on the template that it came from.
        """
        spec, reasons = self._installed.lasting_spec(pod) | {"nodeName": ""}, tuple[Reason, ...]()
        if controller := next(iter(self._ownership.owner_chain(pod).owners), None):
            template = template_of_pod(pod, self._ownership.templates(controller))
            index = ordinal_index(pod, controller) if has_ordinals(controller) else None
            if isinstance(template, Template) and (index is None or comes_back_updated(controller, index)):
                new, reasons = self._observed(self._plain(template), template, self._installed.lasting_spec, pod)
                new = new if index is None else replica(new, controller, index, template)
                volumes = {each["name"]: each for each in (*spec.get("volumes", ()), *new["spec"].get("volumes", ()))}
                containers = [_no_smaller(each, spec) for each in new["spec"].get("containers", ())]
                spec = _with_missing(new["spec"], spec, new["spec"], ["resourceClaims"])
                spec |= {"containers": containers, "volumes": list(volumes.values())}
        # The capital letter keeps the name apart from that of any real pod.
        annotations = {key: value for key, value in annotations_of(pod).items() if key not in _OF_ONE_POD}
        metadata = pod["metadata"] | {"name": f"{name_of(pod)}-Replacement", "uid": "", "annotations": annotations}
        return self._under_our_policies(ExpectedPod({"metadata": metadata, "spec": self._with_priority(spec)}, reasons))

    def _plain(self, template: Template) -> ExpectedPod:
        """What we could not read is left aside, since the pod that is replaced shows what came of that."""
        if template not in self._expected:
            pod, reasons = expected_pod(self._snapshot, template, template.spec, pod_maker=template.workload)
            self._expected[template] = ExpectedPod(pod, tuple(each for each in reasons if each.certain))
        return self._expected[template]

    def _under_our_policies(self, expected: ExpectedPod) -> ExpectedPod:
        spec, refusal, doubt = self._installed.admitted(expected.pod)
        reasons = [*expected.reasons, *([Reason(Cause.ADMISSION, refusal)] if refusal else [])]
        return ExpectedPod({**expected.pod, "spec": spec}, (*reasons, *([Reason.unknown(doubt)] if doubt else [])))

    def _with_priority(self, spec: PodSpec) -> PodSpec:
        """A pod has the priority that its class had when it was created, and a new one gets that of today."""
        if not (current := priority_class_of(spec, self._snapshot.of(kinds.PRIORITY_CLASS).items)):
            return spec
        policy = current.get("preemptionPolicy", "PreemptLowerPriority")
        return spec | {"priority": current.get("value", 0), "preemptionPolicy": policy}

    def _observed(
        self, expected: ExpectedPod, template: Template, spec_of: Callable[[Pod], PodSpec], replaced: Pod | None = None
    ) -> ExpectedPod:
        """`spec_of` returns what counts of the spec of a present pod. The one that is `replaced` is asked first."""
        spec, reasons = expected.pod["spec"], list(expected.reasons)
        namespace = namespace_of(expected.pod)
        if witness := (replaced and self._with_its_template([replaced], template)) or self._witness_of(template):
            pod, source = witness
            spec = _with_additions(spec, spec_of(pod), source, is_per_node=template.role is PodRole.PER_NODE)
            spec = self._with_priority(spec)
        elif selector := self._selector_of_unknown_origin(template):
            text = f"its pods select {Selector.from_labels(selector)}, which may be an older template's or admission's"
            reasons.append(Reason.unknown(text))
        if replaced and not witness:  # its selectors may be an older template's, but the rest is safer to expect again
            rest = spec_of(replaced) | {"nodeSelector": {}, "affinity": {}}
            spec = _with_additions(spec, rest, template.spec, is_per_node=False)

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
        return next((each for each in tolerations if allowed and not any(covers(a, each) for a in allowed)), None)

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
                self._view.warnings.add(
                    f"namespace {namespace} has a node selector, {Selector.from_labels(selector)}, that none of its "
                    "pods has; we take it that the cluster does not enforce it"
                )
                selector = {}
            self._selectors[namespace] = selector
        return self._selectors[namespace]

    def _selector_of_unknown_origin(self, template: Template) -> Labels:
        """Returns the nodeSelector pairs of the newest pod that neither its template nor its namespace has."""
        if not (pod := max(self._pods.of(template), key=creation_order, default=None)):
            return {}
        known = {*template.spec.get("nodeSelector", {}), *self._namespace_selector(namespace_of(pod))}
        return {key: value for key, value in pod["spec"].get("nodeSelector", {}).items() if key not in known}

    def _witness_of(self, template: Template) -> tuple[Pod, PodSpec] | None:
        """Returns the newest pod whose template is still known, and the spec of that template."""
        if template not in self._witnesses:
            newest_first = sorted(self._pods.of(template), key=creation_order, reverse=True)
            self._witnesses[template] = self._with_its_template(newest_first, template)
        return self._witnesses[template]

    def _with_its_template(self, pods: Iterable[Pod], template: Template) -> tuple[Pod, PodSpec] | None:
        for pod in pods:
            controller = self._ownership.owner_chain(pod).owners[0]
            if _is_from_current_template(pod, controller):
                is_own = uid_of(controller) == uid_of(template.workload)
                if source := template.spec if is_own else usual_pod_spec(controller):
                    return pod, source
        return None


def _is_from_current_template(pod: Pod, controller: Workload) -> bool:
    """Whether the controller's template is the one that made the pod. Otherwise an edit would look like admission."""
    if revision := value_at(controller, "status", "updateRevision"):
        return bool(labels_of(pod).get(workload_kind_of(controller).revision_label or "") == revision)
    is_one_revision = kind_of(controller) in CHILD_KINDS and controller_of(controller) is not None
    is_fixed = workload_kind_of(controller).lifetime is Lifetime.UNTIL_COMPLETE  # while a job has pods, that is
    return is_one_revision or is_fixed or controller["metadata"].get("generation", 1) == 1


def _with_additions(spec: PodSpec, admitted: PodSpec, source: PodSpec, *, is_per_node: bool) -> PodSpec:
    """Returns the spec with whatever the admitted pod has and the template that it came from has not."""
    spec = _with_missing(spec, admitted, source, _ADDED_WHOLE)
    if about_pods := _with_missing({}, admitted.get("affinity", {}), source.get("affinity", {}), _ABOUT_OTHER_PODS):
        spec["affinity"] = about_pods | spec.get("affinity", {})
    spec["containers"] = [_with_added_resources(each, admitted, source) for each in spec.get("containers", ())]
    had = source.get("nodeSelector", {})
    added = {key: value for key, value in admitted.get("nodeSelector", {}).items() if key not in had}
    spec["nodeSelector"] = added | spec.get("nodeSelector", {})
    known = [*map(toleration_text, source.get("tolerations", ()))]
    more = (each for each in admitted.get("tolerations", ()) if toleration_text(each) not in known)
    spec["tolerations"] = [*spec.get("tolerations", ()), *more]
    spec["containers"] = [*spec["containers"], *_new(admitted.get("containers"), source.get("containers"))]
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


def _with_missing(target: Any, admitted: Any, source: Any, fields: Iterable[str]) -> Any:
    """Returns the target with each of the fields that the admitted pod has, and its template has not."""
    return target | {name: admitted[name] for name in fields if admitted.get(name) and not source.get(name)}


def _with_added_resources(container: Container, admitted: PodSpec, source: PodSpec) -> Container:
    """What the container has wins, since it may come from a LimitRange that has changed."""
    after, before = (_namesake(container, spec).get("resources", {}) for spec in (admitted, source))
    resources: Any = dict(container.get("resources", {}))
    for field in ("requests", "limits"):
        if added := _with_missing({}, after.get(field, {}), before.get(field, {}), after.get(field, {})):
            resources[field] = added | resources.get(field, {})
    return container | {"resources": resources} if resources else container


def _no_smaller(container: Container, replaced: PodSpec) -> Container:
    """Admission may have raised the requests, as a VerticalPodAutoscaler does, and would then do so again."""
    new, old = (each.get("resources", {}).get("requests", {}) for each in (container, _namesake(container, replaced)))
    raised = {name: old[name] for name in new.keys() & old if parse_quantity(old[name]) > parse_quantity(new[name])}
    return container | {"resources": container["resources"] | {"requests": new | raised}} if raised else container


def _namesake(container: Container, spec: PodSpec) -> Any:
    return next((each for each in spec.get("containers", ()) if each.get("name") == container.get("name")), {})


def _new(admitted: Sequence[Container] | None, source: Sequence[Container] | None) -> list[Container]:
    names = {container.get("name") for container in source or ()}
    return [container for container in admitted or () if container.get("name") not in names]


def _new_terms(admitted: PodSpec, source: PodSpec) -> list[NodeSelectorTerm]:
    """Returns the pod's required terms less the template's expressions, or none if that leaves a term empty."""
    own = [each for term in required_terms(source.get("affinity")) for each in term.get("matchExpressions", ())]
    terms = required_terms(admitted.get("affinity"))
    added = [[each for each in term.get("matchExpressions", ()) if each not in own] for term in terms]
    return [{"matchExpressions": expressions} for expressions in added] if all(added) else []
