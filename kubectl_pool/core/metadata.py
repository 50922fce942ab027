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


def controller_of(obj: Object) -> OwnerReference | None:
    for owner in obj["metadata"].get("ownerReferences", ()):
        if owner.get("controller"):
            return owner
    return None
