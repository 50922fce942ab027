"""Facts about volumes, and about the disks of the drivers that were built into Kubernetes and now go through CSI."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.metadata import annotations_of, labels_of, name_of
from kubectl_pool.core.objects import Labels, NodeSelectorTerm, Pod, SelectorRequirement, Volume
from kubectl_pool.core.storage_objects import CsiNode, PersistentVolume, PersistentVolumeClaim

_BETA, _GA = "failure-domain.beta.kubernetes.io/", "topology.kubernetes.io/"
_ZONE_LABELS = [prefix + level for prefix in (_BETA, _GA) for level in ("zone", "region")]


class MigratedDriver(NamedTuple):
    """A driver that was built into Kubernetes, and the CSI driver that has taken over its disks."""

    source: str
    """The field of a volume that holds such a disk."""
    id_field: str
    plugin: str
    csi_driver: str
    zone_label: str | None = None
    """The label by which the CSI driver tells a node's zone."""
    is_always_migrated: bool = True
    """Whether its disks count toward the CSI driver's limit even on a node that does not say that it has migrated."""


MIGRATED_DRIVERS = (
    MigratedDriver(
        "awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"
    ),
    MigratedDriver(
        "gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "topology.gke.io/zone"
    ),
    MigratedDriver(
        "cinder",
        "volumeID",
        "kubernetes.io/cinder",
        "cinder.csi.openstack.org",
        "topology.cinder.csi.openstack.org/zone",
    ),
    MigratedDriver("azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com"),
    MigratedDriver(
        "portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com", is_always_migrated=False
    ),
)


def migrated_driver(source: Mapping[str, Any]) -> MigratedDriver | None:
    """Returns the driver of a pod's volume, or of a PersistentVolume's spec, if it is one that has migrated."""
    return next((each for each in MIGRATED_DRIVERS if each.source in source), None)


def has_migrated(csi_node: CsiNode | None, driver: MigratedDriver) -> bool:
    annotations = annotations_of(csi_node) if csi_node else {}
    return driver.plugin in annotations.get("storage.alpha.kubernetes.io/migrated-plugins", "").split(",")


def claim_name(pod: Pod, volume: Volume) -> str | None:
    if "persistentVolumeClaim" in volume:
        return volume["persistentVolumeClaim"]["claimName"]
    return f"{name_of(pod)}-{volume['name']}" if "ephemeral" in volume else None


def volume_claim_names(pod: Pod) -> list[str]:
    return [name for volume in pod.get("spec", {}).get("volumes", ()) if (name := claim_name(pod, volume))]


def class_name_of(obj: PersistentVolume | PersistentVolumeClaim) -> str | None:
    """Returns the name of the StorageClass. It is "" for one that wants none, and None for one that does not say."""
    in_spec: str | None = value_at(obj, "spec", "storageClassName")
    return annotations_of(obj).get("volume.beta.kubernetes.io/storage-class", in_spec)


def node_terms_of(volume: PersistentVolume) -> list[NodeSelectorTerm] | None:
    """Returns the terms of the volume's node affinity, or None if every node can reach it."""
    required = value_at(volume, "spec", "nodeAffinity", "required")
    return required.get("nodeSelectorTerms", []) if required else None


def migrated_node_terms(volume: PersistentVolume, zone_label: str) -> list[NodeSelectorTerm] | None:
    """Returns the terms that hold on a node which has migrated the volume's driver, and so has a zone label of that."""
    terms = node_terms_of(volume)
    keys = {each["key"] for term in terms or () for each in term.get("matchExpressions", ())}
    places = ((prefix, place) for place in (keys, labels_of(volume)) for prefix in (_GA, _BETA))
    prefix = next((prefix for prefix, place in places if f"{prefix}zone" in place), _GA)
    renamed = {f"{prefix}zone": zone_label, f"{prefix}region": f"{_GA}region"}
    zones = None if f"{prefix}zone" in keys else labels_of(volume).get(f"{prefix}zone")
    added: list[SelectorRequirement] = (
        [{"key": zone_label, "operator": "In", "values": zones.split("__")}] if zones else []
    )
    if terms is None and not added:
        return None
    return [
        term
        | {
            "matchExpressions": [
                *(e | {"key": renamed.get(e["key"], e["key"])} for e in term.get("matchExpressions", ())),
                *added,
            ]
        }
        for term in terms or [NodeSelectorTerm()]
    ]


def zones_missed(volume: PersistentVolume, labels: Labels) -> Iterator[tuple[str, str]]:
    """Yields each zone or region label of the volume that a node with these labels does not match.

    As in the scheduler, a node with no such label at all is taken to be in a cluster of one zone.
    """
    if not any(key in labels for key in _ZONE_LABELS):
        return
    for key, value in labels_of(volume).items():
        zones, own = value.split("__"), labels.get(key, labels.get(key.replace(_BETA, _GA)))
        if key in _ZONE_LABELS and all(zones) and own not in zones:
            yield key, " or ".join(zones)
