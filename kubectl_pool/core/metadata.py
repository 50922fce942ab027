"""The fields of `metadata`, which every Kubernetes object has. A field that is absent reads as empty."""

from kubectl_pool.core.objects import Labels, Object, OwnerReference


def name_of(obj: Object) -> str:
    return obj["metadata"].get("name", "")


def namespace_of(obj: Object) -> str:
    return obj["metadata"].get("namespace", "")


def uid_of(obj: Object) -> str:
    return obj["metadata"].get("uid", "")


def labels_of(obj: Object) -> Labels:
    return obj["metadata"].get("labels", {})


def annotations_of(obj: Object) -> Labels:
    return obj["metadata"].get("annotations", {})


def count_in(text: str | None) -> int | None:
    """Returns the whole number that a label or an annotation holds, or None if it holds none that fits an int32."""
    return int(text) if text and text.isascii() and text.isdecimal() and len(text) <= 10 else None


def controller_of(obj: Object) -> OwnerReference | None:
    for owner in obj["metadata"].get("ownerReferences", ()):
        if owner.get("controller"):
            return owner
    return None
