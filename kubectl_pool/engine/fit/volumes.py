"""The filter for volumes. It knows where a bound volume can be reached, and does not model binding or provisioning."""

from collections.abc import Iterator

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import annotations_of, labels_of, name_of, namespace_of
from kubectl_pool.core.node_affinity import NodeTerms, terms_text
from kubectl_pool.core.objects import NodeSelectorTerm, PersistentVolume, PersistentVolumeClaim, Pod
from kubectl_pool.core.pods import display_name, is_terminating
from kubectl_pool.engine.fit.reasons import Cause, Filter, Reason
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster

_BETA, _GA = "failure-domain.beta.kubernetes.io/", "topology.kubernetes.io/"
_ZONE_LABELS = [prefix + level for prefix in (_BETA, _GA) for level in ("zone", "region")]
_INLINE_DISKS = frozenset(
    (
        "awsElasticBlockStore",
        "azureDisk",
        "cinder",
        "gcePersistentDisk",
        "iscsi",
        "portworxVolume",
        "rbd",
        "vsphereVolume",
    )
)


def volume_claim_names(pod: Pod) -> list[str]:
    return [
        volume["persistentVolumeClaim"]["claimName"]
        if "persistentVolumeClaim" in volume
        else f"{name_of(pod)}-{volume['name']}"
        for volume in pod.get("spec", {}).get("volumes", ())
        if "persistentVolumeClaim" in volume or "ephemeral" in volume
    ]


class VolumeFilter(Filter):
    """Checks that the node can reach the pod's volumes, and that no other pod has one of them exclusively."""

    def __init__(self, pod: Pod, cluster: SimulatedCluster) -> None:
        self._pod = pod
        self._cluster = cluster
        self._bound: list[tuple[str, PersistentVolume, NodeTerms | None]] = []
        self._exclusive: list[str] = []
        self._everywhere = [reason for name in volume_claim_names(pod) if (reason := self._look_up(name))]
        for volume in pod["spec"].get("volumes", ()):
            if _INLINE_DISKS & volume.keys():
                self._everywhere.append(Reason.unknown(f"its inline disk {volume['name']} is not modelled"))
        others = cluster.placements.candidates([namespace_of(pod)]) if self._exclusive else []
        self._users: dict[tuple[str, str], int] = {}
        for other, info in others:
            self.moved(other, info, 1)

    def moved(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        if self._exclusive and namespace_of(pod) == namespace_of(self._pod):
            for name in set(volume_claim_names(pod)) & set(self._exclusive):
                self._users[name, display_name(pod)] = delta

    def reasons(self, info: NodeInfo) -> Iterator[Reason]:
        yield from self._everywhere
        for (name, user), present in self._users.items():
            if present > 0:
                yield Reason(Cause.VOLUME_IN_USE, f"its claim {name} is ReadWriteOncePod, and {user} uses it")
        for name, volume, terms in self._bound:
            if terms and not terms.match(info.labels, None):
                place = terms_text(volume["spec"]["nodeAffinity"]["required"].get("nodeSelectorTerms", ()))
                yield Reason(Cause.VOLUME, f"its volume {name} can be reached only from {place}")
            for key, zones in _zones_missed(volume, info):
                yield Reason(Cause.VOLUME, f"its volume {name} is in {key.partition('/')[2]} {zones}")
        yield from self._attach_limits(info)

    def node_affinities(self) -> list[list[NodeSelectorTerm]]:
        """Returns the terms of each bound volume that can be reached only from some nodes."""
        required = (value_at(volume, "spec", "nodeAffinity", "required") for _, volume, _ in self._bound)
        return [each.get("nodeSelectorTerms", []) for each in required if each]

    def _look_up(self, name: str) -> Reason | None:
        claims, volumes = (
            self._cluster.snapshot.of(kinds.PERSISTENT_VOLUME_CLAIM),
            self._cluster.snapshot.of(kinds.PERSISTENT_VOLUME),
        )
        claim: PersistentVolumeClaim | None = claims.get(name, namespace_of(self._pod))
        if not claims.covers(namespace_of(self._pod)):
            return Reason.unknown(f"its claim {name} could not be read")
        if claim is None:  # a controller may yet make it
            return Reason.unknown(f"its claim {name} does not exist yet")
        if is_terminating(claim) or claim.get("status", {}).get("phase") == "Lost":
            return Reason(Cause.VOLUME, f"its claim {name} is being deleted or has lost its volume")
        if "ReadWriteOncePod" in claim.get("spec", {}).get("accessModes", ()):
            self._exclusive.append(name)
        volume_name = claim.get("spec", {}).get("volumeName")
        if not volume_name or "pv.kubernetes.io/bind-completed" not in annotations_of(claim):
            return Reason.unknown(f"its claim {name} is not bound yet")
        if (volume := volumes.get(volume_name)) is None:
            return Reason.unknown(f"the volume of its claim {name} could not be read")
        required = volume.get("spec", {}).get("nodeAffinity", {}).get("required")
        self._bound.append((name, volume, NodeTerms(required.get("nodeSelectorTerms", ())) if required else None))
        return None

    def _attach_limits(self, info: NodeInfo) -> Iterator[Reason]:
        """Yields an unknown if the node may be at a CSI driver's limit of attached volumes.

        It counts every claim on the node against the driver. That is an upper bound, so below the limit the answer is
        sure.
        """
        drivers = {volume["spec"]["csi"]["driver"] for _, volume, _ in self._bound if "csi" in volume.get("spec", {})}
        if not drivers:
            return
        csi_nodes = self._cluster.snapshot.of(kinds.CSI_NODE)
        if not csi_nodes.complete:
            yield Reason.unknown("the nodes' limits on attached volumes could not be read")
        for driver in (csi_nodes.get(info.name) or {}).get("spec", {}).get("drivers") or ():
            limit = driver.get("allocatable", {}).get("count")
            if driver["name"] in drivers and limit is not None:
                claims = {
                    (namespace_of(pod), name) for pod in (*info.pods, self._pod) for name in volume_claim_names(pod)
                }
                if len(claims) > limit:
                    yield Reason.unknown(f"the node may be at its limit of {limit} {driver['name']} volumes")


def _zones_missed(volume: PersistentVolume, info: NodeInfo) -> Iterator[tuple[str, str]]:
    """Yields each zone or region label of the volume that the node does not match.

    As in the scheduler, a node with no such label at all is taken to be in a cluster of one zone.
    """
    if not any(key in info.labels for key in _ZONE_LABELS):
        return
    for key, value in labels_of(volume).items():
        zones, own = value.split("__"), info.labels.get(key, info.labels.get(key.replace(_BETA, _GA)))
        if key in _ZONE_LABELS and all(zones) and own not in zones:
            yield key, " or ".join(zones)
