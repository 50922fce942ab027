"""What the API server's admission plugins add to a pod. Webhooks may add more, which we can't foresee."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from kubectl_pool.core.fields import DocumentPath, value_at
from kubectl_pool.core.metadata import labels_of, name_of
from kubectl_pool.core.objects import (
    Container,
    Labels,
    LimitRange,
    Pod,
    PodAffinityTerm,
    PodSpec,
    PriorityClass,
    RuntimeClass,
    Toleration,
)
from kubectl_pool.core.pods.affinity import raw_terms
from kubectl_pool.core.pods.defaults import defaulted, stored_amounts
from kubectl_pool.core.unsure import OpenMap, Overlay, Unsure, UnsureItems, overlay_of, with_overlay

_TOLERATED_BY_DEFAULT = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_USUALLY_DEFAULTED = ("cpu", "memory", "ephemeral-storage")
"""We take it that a LimitRange which we could not read gives no container a device, such as a GPU."""
_LIMIT_RANGE_FIELDS: dict[Literal["requests", "limits"], Literal["defaultRequest", "default"]] = {
    "requests": "defaultRequest",
    "limits": "default",
}


class Known(NamedTuple):
    """The objects of one kind that bear on a pod, as far as we could read them."""

    items: Sequence[Any]
    why_partial: str | None
    """Why there may be more of them, or None if there are not."""


def admitted(sent: Pod, limit_ranges: Known, priority_classes: Known, runtime_classes: Known) -> Pod:
    """Returns a copy of the pod as an admission policy would see it. Its overlay has what we can't be sure of.

    The steps are in the server's order, so a container's own limit becomes its request before a LimitRange applies.
    """
    pod, overlay = defaulted(sent), dict(overlay_of(sent) or {})
    spec = pod["spec"]
    for name in spec.get("resources", {}).get("requests", {}):
        if value_at(sent, "spec", "resources", "requests", name) is None:
            why = f"how spec.resources.requests.{name} is filled in depends on the release of Kubernetes"
            overlay["spec", "resources", "requests", name] = Unsure(why)
    _apply_limit_ranges(spec, limit_ranges, overlay)
    _apply_service_account(spec, overlay)
    _apply_priority(spec, priority_classes, overlay)
    _add_default_tolerations(spec.setdefault("tolerations", []))
    if runtime_name := spec.get("runtimeClassName"):
        if found := next((each for each in runtime_classes.items if name_of(each) == runtime_name), None):
            _apply_runtime_class(spec, found)
        elif runtime_classes.why_partial:
            cause = f'depends on RuntimeClass "{runtime_name}" ({runtime_classes.why_partial})'
            overlay["spec", "overhead"] = Unsure(f"spec.overhead {cause}")
            overlay["spec", "nodeSelector"] = OpenMap(spec.get("nodeSelector", {}), ".*", "spec.nodeSelector", cause)
            overlay["spec", "tolerations"] = Unsure(f"spec.tolerations {cause}")
    for term in (*raw_terms(pod, "podAffinity"), *raw_terms(pod, "podAntiAffinity")):
        _fold_label_keys(term, labels_of(pod))
    return with_overlay(pod, overlay)


def containers_by_path(spec: PodSpec) -> Iterator[tuple[DocumentPath, Container]]:
    """Yields each container and init container, with its path in the pod."""
    for group in ("initContainers", "containers"):
        for index, container in enumerate(value_at(spec, group) or ()):
            yield ("spec", group, index), container


def priority_class_of(spec: PodSpec, classes: Iterable[PriorityClass]) -> PriorityClass | None:
    """Returns the PriorityClass that the spec names or, if it names none, the lowest global default."""
    name = spec.get("priorityClassName")
    candidates = (each for each in classes if (each["metadata"]["name"] == name if name else each.get("globalDefault")))
    return min(candidates, key=lambda each: each.get("value", 0), default=None)


def _apply_limit_ranges(spec: PodSpec, limit_ranges: Known, overlay: Overlay) -> None:
    ranges: Sequence[LimitRange] = limit_ranges.items
    items = [item for each in ranges for item in each.get("spec", {}).get("limits") or ()]
    for field, source in _LIMIT_RANGE_FIELDS.items():
        defaults = [stored_amounts(item.get(source, {})) for item in items if item.get("type") == "Container"]
        unsure = dict.fromkeys(_USUALLY_DEFAULTED if limit_ranges.why_partial else (), limit_ranges.why_partial)
        first = {name: amount for each in reversed(defaults) for name, amount in each.items()}
        unsure = {name: why for name, why in unsure.items() if name not in first}
        for name in (name for each in defaults for name in each if each[name] != first[name]):
            unsure[name] = "they differ, and the server takes them in no fixed order"
        for path, container in containers_by_path(spec):
            own = container["resources"].get(field, {})
            if first:
                container["resources"][field] = first | own
            for name in unsure.keys() - own.keys():
                why = f"resources.{field}.{name} of a container depends on the LimitRanges ({unsure[name]})"
                overlay[*path, "resources", field, name] = Unsure(why)
            if (first | unsure).keys() - own.keys():
                why = 'metadata.annotations."kubernetes.io/limit-ranger" is written by the server'
                overlay["metadata", "annotations", "kubernetes.io/limit-ranger"] = Unsure(why)


def _apply_service_account(spec: Any, overlay: Overlay) -> None:
    """We read no ServiceAccounts, so we don't know their pull secrets, or whether they want their token mounted."""
    name = spec["serviceAccount"] = spec.setdefault("serviceAccountName", "default")
    if "imagePullSecrets" not in spec:
        why = f'spec.imagePullSecrets may come from ServiceAccount "{name}", which we do not read'
        overlay["spec", "imagePullSecrets"] = [UnsureItems(why, {"name": Unsure(why, True)})]
    if volumes := [*overlay.get(("spec", "volumes"), ()), *spec.get("volumes", ())]:
        overlay["spec", "volumes"] = volumes
    if (is_wanted := spec.get("automountServiceAccountToken")) is False:
        return
    why = (
        f'spec.volumes and volumeMounts have a token unless ServiceAccount "{name}", which we do not read, '
        "turns that off; set automountServiceAccountToken in the pod"
    )

    def with_token(own: Sequence[Any], item: object) -> list[Any]:
        return [*own, item if is_wanted else UnsureItems(why, item, most=1)]

    prefix = "kube-api-access-"
    present = next((each["name"] for each in spec.get("volumes", ()) if each["name"].startswith(prefix)), None)
    volume_name = present or Unsure("the name of the token's volume in spec.volumes is random", True, prefix)
    for path, container in containers_by_path(spec):
        mounts = mounts if isinstance(mounts := value_at(container, "volumeMounts"), list) else []
        if all(value_at(mount, "mountPath") != _TOKEN_PATH for mount in mounts):
            mount = {"name": volume_name, "readOnly": True, "mountPath": _TOKEN_PATH}
            overlay[*path, "volumeMounts"] = with_token(mounts, mount)
            if not present:
                source = Unsure("we do not model the token's volume in spec.volumes", True)
                overlay["spec", "volumes"] = with_token(volumes, {"name": volume_name, "projected": source})


def _apply_priority(spec: PodSpec, classes: Known, overlay: Overlay) -> None:
    name = spec.get("priorityClassName")
    if found := priority_class_of(spec, classes.items):
        spec["priorityClassName"] = name_of(found)
    if found or not (name or classes.why_partial):
        spec["priority"] = found.get("value", 0) if found else 0
        spec["preemptionPolicy"] = value_at(found, "preemptionPolicy") or "PreemptLowerPriority"
        return
    cause = f'PriorityClass "{name}"' if name else "whether a PriorityClass is the global default"
    cause += f" ({classes.why_partial or 'it does not exist'})"
    for field in ("priority", "preemptionPolicy"):
        if field not in spec:  # the server refuses a pod whose own value differs from that of its class
            overlay["spec", field] = Unsure(f"spec.{field} depends on {cause}", True)
    if not name:
        overlay["spec", "priorityClassName"] = Unsure(f"spec.priorityClassName depends on {cause}")


def _add_default_tolerations(tolerations: list[Toleration]) -> None:
    keys = {each.get("key", "") for each in tolerations if each.get("effect", "NoExecute") == "NoExecute"}
    for key in _TOLERATED_BY_DEFAULT:
        if keys.isdisjoint((key, "")):
            tolerations.append({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})


def _apply_runtime_class(spec: PodSpec, runtime_class: RuntimeClass) -> None:
    if overhead := runtime_class.get("overhead", {}).get("podFixed"):
        spec["overhead"] = stored_amounts(overhead)
    if (scheduling := runtime_class.get("scheduling")) is None:
        return
    if selector := scheduling.get("nodeSelector"):
        spec["nodeSelector"] = selector | spec.get("nodeSelector", {})
    both, spec["tolerations"] = [*spec["tolerations"], *scheduling.get("tolerations", ())], []
    for index, each in enumerate(both):
        others = (*spec["tolerations"], *(later for later in both[index + 1 :] if later != each))
        if not any(_makes_redundant(other, each) for other in others):
            spec["tolerations"].append(each)


def _makes_redundant(wider: Toleration, other: Toleration) -> bool:
    is_any_value, seconds = wider.get("operator") == "Exists", wider.get("tolerationSeconds")
    return wider == other or (
        (wider.get("key") == other.get("key") or (is_any_value and not wider.get("key")))
        and wider.get("effect") in (None, other.get("effect"))
        and (seconds is None or other.get("tolerationSeconds", seconds + 1) <= seconds)
        and (is_any_value or (other.get("operator"), other.get("value")) == ("Equal", wider.get("value")))
    )


def _fold_label_keys(term: PodAffinityTerm, labels: Labels) -> None:
    if "labelSelector" in term:
        for operator, keys in (("In", term.get("matchLabelKeys", ())), ("NotIn", term.get("mismatchLabelKeys", ()))):
            for key in filter(labels.__contains__, keys):
                expressions = term["labelSelector"].setdefault("matchExpressions", [])
                expressions.append({"key": key, "operator": operator, "values": [labels[key]]})
