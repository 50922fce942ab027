"""Reads what only some pods need in order to be placed, such as their volumes. That takes several rounds."""

from collections.abc import Sequence
from typing import Any, cast

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.objects import Pod, PodSpec
from kubectl_pool.core.pod_affinity import raw_terms
from kubectl_pool.core.templates import template_spec
from kubectl_pool.engine.fit.volumes import volume_claim_names
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.read.reader import SnapshotReader


def read_for_placing(reader: SnapshotReader, subjects: Sequence[Any]) -> Snapshot:
    """Reads what else is needed to place these pods, or the pods of these workloads, and returns all read so far."""
    specs = (each.get("spec") if kind_of(each) == kinds.POD else template_spec(each) for each in subjects)
    pods = [Pod(metadata={}, spec=cast(PodSpec, spec)) for spec in specs if spec]
    workloads = [each for each in subjects if kind_of(each) != kinds.POD]
    if any(pod["spec"].get("runtimeClassName") for pod in pods):
        reader.want(kinds.RUNTIME_CLASS, DECLARED)
    if any(map(volume_claim_names, pods)) or any(value_at(each, "spec", "volumeClaimTemplates") for each in workloads):
        reader.want(kinds.PERSISTENT_VOLUME_CLAIM, DECLARED)
        reader.want(kinds.PERSISTENT_VOLUME, DECLARED)
    terms = [term for pod in pods for term in raw_terms(pod, "podAffinity")]
    terms += (term for pod in (*pods, *reader.read().pods.items) for term in raw_terms(pod, "podAntiAffinity"))
    if any(term.get("namespaceSelector") for term in terms):
        reader.in_namespace(None).want(kinds.NAMESPACE)
    if any("csi" in volume.get("spec", {}) for volume in reader.read().of(kinds.PERSISTENT_VOLUME).items):
        reader.want(kinds.CSI_NODE, DECLARED)
    return reader.read()
