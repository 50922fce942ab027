"""What the API server adds to a pod when it admits it. Webhooks may add more, which we can't foresee."""

from collections.abc import Iterable
from copy import deepcopy

from kubectl_pool.core.metadata import labels_of
from kubectl_pool.core.objects import (
    Container,
    Labels,
    LimitRange,
    Pod,
    PodAffinityTerm,
    PodSpec,
    PriorityClass,
    ResourceList,
    ResourceRequirements,
    RuntimeClass,
    Taint,
)
from kubectl_pool.core.pod_affinity import raw_terms
from kubectl_pool.core.pods import DEFAULT_SCHEDULER
from kubectl_pool.core.quantities import NANO, nanos
from kubectl_pool.core.requests import is_pod_level, pod_requests
from kubectl_pool.core.taints import is_tolerated

_DEFAULTS = {
    "schedulerName": DEFAULT_SCHEDULER,
    "dnsPolicy": "ClusterFirst",
    "restartPolicy": "Always",
    "serviceAccountName": "default",
}
_TOLERATED_BY_DEFAULT = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def admitted(pod: Pod, limit_ranges: Iterable[LimitRange], runtime_class: RuntimeClass | None) -> Pod:
    """Returns a copy of the pod as the API server would store it.

    The steps are in the server's order, so a container's own limit becomes its request before a LimitRange applies.
    """
    pod = deepcopy(pod)
    spec = pod["spec"]
    for field, default in _DEFAULTS.items():
        spec.setdefault(field, default)  # type: ignore[misc]
    containers = [*spec.get("initContainers", ()), *spec.get("containers", ())]
    for container in containers:
        resources = container.get("resources", {})
        for amounts in (resources.get("requests", {}), resources.get("limits", {})):
            amounts.update({name: _as_text(n) for name, n in amounts.items() if not isinstance(n, str)})
        _default(container, {"requests": container.get("resources", {}).get("limits", {})})
    _default_pod_level_requests(spec)
    for limit in (each for limit_range in limit_ranges for each in limit_range.get("spec", {}).get("limits") or ()):
        for container in containers if limit.get("type") == "Container" else ():
            _default(container, {"requests": limit.get("defaultRequest", {}), "limits": limit.get("default", {})})
    for key in _TOLERATED_BY_DEFAULT:
        if is_tolerated(Taint(key=key, effect="NoExecute"), spec.setdefault("tolerations", [])) is not True:
            spec["tolerations"].append(
                {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            )
    if runtime_class:
        _apply_runtime_class(spec, runtime_class)
    for term in (*raw_terms(pod, "podAffinity"), *raw_terms(pod, "podAntiAffinity")):
        _fold_label_keys(term, labels_of(pod))
    return pod


def priority_class_of(spec: PodSpec, classes: Iterable[PriorityClass]) -> PriorityClass | None:
    """Returns the PriorityClass that the spec names or, if it names none, the lowest global default."""
    name = spec.get("priorityClassName")
    candidates = (each for each in classes if (each["metadata"]["name"] == name if name else each.get("globalDefault")))
    return min(candidates, key=lambda each: each.get("value", 0), default=None)


def _as_text(number: float) -> str:
    """A manifest may give a quantity as a number, which the server stores as text, so that is what a matcher sees."""
    millis = -(-nanos(number) // (NANO // 1000))
    return f"{millis}m" if millis % 1000 else str(millis // 1000)


def _default(container: Container, defaults: ResourceRequirements) -> None:
    resources = container.setdefault("resources", {})
    if requests := defaults.get("requests"):
        resources["requests"] = requests | resources.get("requests", {})
    if limits := defaults.get("limits"):
        resources["limits"] = limits | resources.get("limits", {})


def _default_pod_level_requests(spec: PodSpec) -> None:
    """Fills in the requests of a pod that has pod-level limits.

    A missing request becomes the sum of what the containers request or, if they request none, the limit.
    """
    resources = spec.get("resources", {})
    if limits := resources.get("limits"):
        containers_only = PodSpec(containers=spec["containers"], initContainers=spec.get("initContainers", []))
        summed: ResourceList = {
            name: f"{amount}m" if name == "cpu" else str(amount)
            for name, amount in pod_requests({"metadata": {}, "spec": containers_only}).items()
            if name in ("cpu", "memory")
        }
        own = {name: limit for name, limit in limits.items() if is_pod_level(name)}
        resources["requests"] = own | summed | resources.get("requests", {})


def _apply_runtime_class(spec: PodSpec, runtime_class: RuntimeClass) -> None:
    scheduling = runtime_class.get("scheduling", {})
    if overhead := runtime_class.get("overhead", {}).get("podFixed"):
        spec["overhead"] = overhead
    if selector := scheduling.get("nodeSelector"):
        spec["nodeSelector"] = selector | spec.get("nodeSelector", {})
    spec["tolerations"] += scheduling.get("tolerations", [])


def _fold_label_keys(term: PodAffinityTerm, labels: Labels) -> None:
    if "labelSelector" in term:
        for operator, keys in (("In", term.get("matchLabelKeys", ())), ("NotIn", term.get("mismatchLabelKeys", ()))):
            for key in filter(labels.__contains__, keys):
                expressions = term["labelSelector"].setdefault("matchExpressions", [])
                expressions.append({"key": key, "operator": operator, "values": [labels[key]]})
