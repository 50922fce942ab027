"""Checks that the new pods of a rollout could attach their volumes.

A ReadWriteOnce disk attaches to one node at a time. The scheduler does not check that, so a pod that it puts on another
node is scheduled, and then waits with a Multi-Attach error for as long as the disk is in use.
"""

from functools import cached_property

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.nodes.new import HOSTNAME_LABEL
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.affinity import affinity_terms
from kubectl_pool.core.pods.state import is_active, node_of, pod_id
from kubectl_pool.core.pods.volumes import volume_claim_names
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause
from kubectl_pool.engine.pin.left_out import LeftOutChecks
from kubectl_pool.engine.pin.rollout_simulation import RolloutSimulation
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.snapshot import Snapshot

_IN_TREE_DISKS = (
    *("awsElasticBlockStore", "azureDisk", "cinder", "fc", "gcePersistentDisk"),
    *("iscsi", "portworxVolume", "rbd", "vsphereVolume"),
)


class AttachmentCheck:
    """Checks the rollouts of one plan against the volumes of its snapshot."""

    def __init__(self, snapshot: Snapshot, left_out: LeftOutChecks) -> None:
        self._snapshot = snapshot
        self._left_out = left_out

    def refusal(self, rollout: RolloutSimulation, *, can_grow: bool) -> Refusal | None:
        """Returns why a new pod might wait for ever for a disk. `can_grow` says that it might get a new node."""
        pod = rollout.new_pod(0)
        # A claim that differs from replica to replica is freed when the old pod of that replica goes.
        shared = [name for name in volume_claim_names(pod) if name in volume_claim_names(rollout.new_pod(1))]
        claims = [name for name in shared if self._attaches_to_one_node(namespace_of(pod), name)]
        if not claims or not rollout.replicas:
            return None
        fit = Fit(rollout.cluster, pod, rollout.expected.reasons)
        nodes = {info.name for info in rollout.nodes if not fit.lasting_reasons(info) and _is_near_enough(fit, info)}
        return next(filter(None, (self._refusal_for(claim, rollout, nodes, can_grow) for claim in claims)), None)

    def _refusal_for(self, claim: str, rollout: RolloutSimulation, nodes: set[str], can_grow: bool) -> Refusal | None:
        old = set(map(pod_id, rollout.old))
        lead = f"its volume {claim} attaches to one node at a time"
        for holder in self._pods_by_claim.get((namespace_of(rollout.workload), claim), ()):
            if not (can_grow or nodes - {node_of(holder)}):
                continue
            where = f"{lead}, and pod/{name_of(holder)} has it on {node_of(holder)}"
            if pod_id(holder) not in old:
                text = f"{where}; pin this to that node, or first stop the workload of that pod"
                return Refusal(RefusalCode.MULTI_ATTACH, text)
            if rollout.needs_new_pod_while_old_one_runs:
                way_out = "use the Recreate strategy" if rollout.can_recreate else "scale it to zero first"
                way_out += ", which means downtime"
                if rollout.replicas > 1 and (can_grow or len(nodes) > 1):
                    way_out += ", and pin it to a single node, since its pods share the volume"
                text = f"{where}; an old pod stays until a new one runs, which on another node can't start without it"
                return Refusal(RefusalCode.MULTI_ATTACH, f"{text}; {way_out}")
        stays_together = any(
            t.topology_key == HOSTNAME_LABEL for t in affinity_terms(rollout.new_pod(0), "podAffinity")
        )
        if rollout.replicas > 1 and (can_grow or len(nodes) > 1) and not stays_together:
            text = f"{lead}, and its {rollout.replicas} pods may land on different nodes; pin it to a single node"
            return Refusal(RefusalCode.MULTI_ATTACH, text)
        return None

    def _attaches_to_one_node(self, namespace: str, name: str) -> bool:
        claim = self._snapshot.of(kinds.PERSISTENT_VOLUME_CLAIM).get(name, namespace)
        volume = self._snapshot.of(kinds.PERSISTENT_VOLUME).get(value_at(claim, "spec", "volumeName") or "")
        if volume is None:
            return False
        if self._snapshot.missing_field(kinds.PERSISTENT_VOLUME, ("spec", "accessModes")):
            self._left_out.note("the access modes of persistentvolumes")
            return False
        spec = volume.get("spec", {})
        modes = spec.get("accessModes") or value_at(claim, "spec", "accessModes")
        if not modes or {"ReadWriteMany", "ReadOnlyMany"} & set(modes):
            return False
        if "csi" not in spec:
            return any(each in spec for each in _IN_TREE_DISKS)
        # As in Kubernetes, a driver is taken to attach its volumes unless its CSIDriver says that it does not.
        driver = self._snapshot.of(kinds.CSI_DRIVER).get(spec["csi"]["driver"])
        self._left_out.note_if_unread(kinds.CSI_DRIVER, "")
        return value_at(driver, "spec", "attachRequired") is not False

    @cached_property
    def _pods_by_claim(self) -> dict[tuple[str, str], list[Pod]]:
        """The pods that are on a node and will stay there, by the namespace and name of each claim that they use."""
        pods: dict[tuple[str, str], list[Pod]] = {}
        for pod in self._snapshot.pods.items:
            for name in volume_claim_names(pod) if node_of(pod) and is_active(pod) else ():
                pods.setdefault((namespace_of(pod), name), []).append(pod)
        return pods


def _is_near_enough(fit: Fit, info: NodeInfo) -> bool:
    """Whether the pod's affinity to other pods allows the node, which may be what keeps it beside its volume."""
    return all(reason.cause is not Cause.POD_AFFINITY for reason in fit.reasons(info))
