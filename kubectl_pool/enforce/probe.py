"""The pod that `check` sends as a dry run. An installed policy can do nothing, and only a pod shows whether it does."""

from collections.abc import Iterable
from typing import Any

from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Object
from kubectl_pool.enforce.cel import literal
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION, PoliciesAtWork

_ANNOTATION = "kubectl-pool/probe"
_SEEN = "kubectl-pool validates pods"
_SEEN_MUTATED = f"{_SEEN}, and mutates them"

IS_PROBE = f"request.?dryRun.orValue(false) && {literal(_ANNOTATION)} in variables.annotations"
ANSWER = f"{literal(ADDITIONS_ANNOTATION)} in variables.annotations ? {literal(_SEEN_MUTATED)} : {literal(_SEEN)}"
"""The validating policy objects to every probe, with this message."""


def probe_pod(namespace: str) -> Any:
    """Returns a pod that even the restricted Pod Security Standard admits."""
    security = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"generateName": "kubectl-pool-probe-", "namespace": namespace, "annotations": {_ANNOTATION: ""}},
        "spec": {"containers": [{"name": "probe", "image": "registry.k8s.io/pause:3.10", "securityContext": security}]},
    }


def policies_at_work(admitted: Object | None, said: Iterable[str]) -> PoliciesAtWork | None:
    """Reads the server's answer to a probe: the pod, if it was admitted, and its warnings or its refusal.

    Returns None if something else refused the pod before the validating policy was asked.
    """
    text = " ".join(said)
    if admitted is None:
        return PoliciesAtWork(validating=True, mutating=_SEEN_MUTATED in text) if _SEEN in text else None
    return PoliciesAtWork(validating=_SEEN in text, mutating=ADDITIONS_ANNOTATION in annotations_of(admitted))
