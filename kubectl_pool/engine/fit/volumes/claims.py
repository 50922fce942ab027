"""The volume claims of a pod, whether they exist or will be made from a template."""

from collections.abc import Iterator
from typing import NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.metadata import annotations_of, controller_of, name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Pod, Volume, VolumeClaimTemplate
from kubectl_pool.core.pods.state import is_terminating
from kubectl_pool.core.pods.volumes import claim_name, class_name_of
from kubectl_pool.core.quantities import nanos
from kubectl_pool.core.storage_objects import PersistentVolume, PersistentVolumeClaim, StorageClass
from kubectl_pool.engine.fit.reasons import Cause, Reason
from kubectl_pool.model.snapshot import Snapshot

_IS_DEFAULT = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")


class BoundClaim(NamedTuple):
    """A claim that has its volume."""

    claim: PersistentVolumeClaim
    volume: PersistentVolume


class UnboundClaim(NamedTuple):
    """A claim that gets its volume once the scheduler has chosen a node for its first pod."""

    claim: PersistentVolumeClaim
    storage_class: StorageClass
    is_ephemeral: bool

    @property
    def size(self) -> int:
        """In billionths of a byte, as `nanos` gives."""
        return nanos(value_at(self.claim, "spec", "resources", "requests", "storage") or 0)


def claim_for(snapshot: Snapshot, pod: Pod, volume: Volume) -> PersistentVolumeClaim | None:
    """Returns the claim of one of the pod's volumes. For a pod that we only expect, we may only expect it too."""
    if (name := claim_name(pod, volume)) is None:
        return None
    claims, namespace = snapshot.of(kinds.PERSISTENT_VOLUME_CLAIM), namespace_of(pod)
    if "ephemeral" in volume and not uid_of(pod):
        return _from_template(snapshot, volume["ephemeral"].get("volumeClaimTemplate", {}), namespace, name)
    stored: PersistentVolumeClaim | None = claims.get(name, namespace)
    if stored is None and "claimTemplate" in volume and claims.covers(namespace):
        return _from_template(snapshot, volume["claimTemplate"], namespace, name)
    return stored


def volume_claims_of(snapshot: Snapshot, pod: Pod) -> Iterator[BoundClaim | UnboundClaim | Reason]:
    """Yields each of the pod's claims, or the reason that it gives against every node."""
    volumes = {name: each for each in pod["spec"].get("volumes", ()) if (name := claim_name(pod, each))}
    for name, volume in volumes.items():
        if claim := claim_for(snapshot, pod, volume):
            yield _why_unusable(pod, volume, claim) or _with_volume(snapshot, claim, is_ephemeral="ephemeral" in volume)
        elif not snapshot.of(kinds.PERSISTENT_VOLUME_CLAIM).covers(namespace_of(pod)):
            yield Reason.unknown(f"its claim {name} could not be read")
        else:
            yield Reason(
                Cause.CLAIM,
                f"its claim {name} {'has not been created yet' if 'ephemeral' in volume else 'does not exist'}",
            )


def _from_template(
    snapshot: Snapshot, template: VolumeClaimTemplate, namespace: str, name: str
) -> PersistentVolumeClaim:
    annotations = value_at(template, "metadata", "annotations") or {}
    claim = PersistentVolumeClaim(metadata={"namespace": namespace, "name": name, "annotations": annotations})
    claim["spec"] = template.get("spec", {})
    if class_name_of(claim) is None:
        classes = sorted(snapshot.of(kinds.STORAGE_CLASS).items, key=name_of)
        defaults = (each for each in classes if "true" in map(annotations_of(each).get, _IS_DEFAULT))
        if newest := max(defaults, key=lambda each: each["metadata"].get("creationTimestamp", ""), default=None):
            claim["spec"] = claim["spec"] | {"storageClassName": name_of(newest)}
    return claim


def selected_node_of(claim: PersistentVolumeClaim) -> str | None:
    """Returns the node for which the scheduler has asked that the claim's volume be made."""
    return annotations_of(claim).get("volume.kubernetes.io/selected-node")


def _why_unusable(pod: Pod, volume: Volume, claim: PersistentVolumeClaim) -> Reason | None:
    name = name_of(claim)
    if is_terminating(claim) or claim.get("status", {}).get("phase") == "Lost":
        return Reason(Cause.VOLUME, f"its claim {name} is being deleted or has lost its volume")
    if "ephemeral" in volume and uid_of(pod) and value_at(controller_of(claim), "uid") != uid_of(pod):
        return Reason(Cause.CLAIM, f"the claim {name}, whose name its ephemeral volume needs, is not its own")
    return None


def _with_volume(
    snapshot: Snapshot, claim: PersistentVolumeClaim, *, is_ephemeral: bool
) -> BoundClaim | UnboundClaim | Reason:
    name, volume_name = name_of(claim), claim.get("spec", {}).get("volumeName")
    volumes, classes = snapshot.of(kinds.PERSISTENT_VOLUME), snapshot.of(kinds.STORAGE_CLASS)
    if volume_name and "pv.kubernetes.io/bind-completed" in annotations_of(claim):
        if volume := volumes.get(volume_name):
            return BoundClaim(claim, volume)
        if volumes.complete and classes.complete:  # a dump without StorageClasses may have only some volumes
            return Reason(Cause.CLAIM, f"the volume {volume_name} of its claim {name} does not exist")
        return Reason.unknown(f"the volume of its claim {name} could not be read")
    if not (classes.complete and volumes.complete):
        return Reason.unknown(f"its claim {name} is not bound yet, and the StorageClasses or volumes could not be read")
    class_name = class_name_of(claim)
    storage_class = classes.get(class_name or "")
    if storage_class and storage_class.get("volumeBindingMode") == "WaitForFirstConsumer" and not volume_name:
        return UnboundClaim(claim, storage_class, is_ephemeral)
    lacks = f"its StorageClass {class_name} does not exist" if class_name else "it names no StorageClass"
    if snapshot.of(kinds.PERSISTENT_VOLUME_CLAIM).get(name, namespace_of(claim)) is claim:
        why = f", and {lacks}" if class_name and not storage_class else ""
        return Reason(Cause.CLAIM, f"its claim {name} must be bound before it is scheduled, and is not{why}")
    free = (each for each in volumes.items if value_at(each, "status", "phase") == "Available")
    if storage_class or volume_name or any((class_name_of(each) or "") == (class_name or "") for each in free):
        return Reason.unknown(
            f"its claim {name} will be bound before a node is chosen, to a volume that we can't foresee"
        )
    return Reason(Cause.CLAIM, f"its claim {name} would get no volume, since {lacks}")
