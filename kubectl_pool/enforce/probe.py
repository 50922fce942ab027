"""The pod that is sent as a dry run. An installed policy can do nothing, and only a pod shows whether it does."""

import re
from collections.abc import Iterable
from typing import Any

from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Object
from kubectl_pool.core.pods.node_affinity import NAME_FIELD, PREFERRED, REQUIRED
from kubectl_pool.enforce.cel import literal
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION, PoliciesAtWork
from kubectl_pool.model.queue import GATE

_ANNOTATION = "kubectl-pool/probe"
_SEEN = "kubectl-pool validates pods"
_MUTATED = ", and mutates them"
_AS_COMPILED = ", by the policies "

IS_PROBE = f"request.?dryRun.orValue(false) && {literal(_ANNOTATION)} in variables.annotations"

_REQUIREMENT = {"key": "kubernetes.io/os", "operator": "NotIn", "values": ["probe"]}
_TERM = {"matchExpressions": [_REQUIREMENT]}
# A namespace that limits its pods' tolerations must allow this one, which every pod gets.
_TOLERATION = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}
ADDED_TO_A_PROBE = {
    "names": ["probe"],
    "labelTerms": [[_REQUIREMENT]],
    "newTolerations": [_TOLERATION | {"tolerationSeconds": 2}],
    "newPreferences": [{"weight": 2, "preference": _TERM}],
    "newGates": [{"name": GATE}],
}
"""What the mutating policy adds to a probe, by the name of the variable that holds such additions."""


def answer(is_as_compiled: str, fingerprint: str) -> str:
    """Returns the message with which the validating policy objects to every probe."""
    return f"""{literal(_SEEN)} +
({literal(ADDITIONS_ANNOTATION)} in variables.annotations ? {literal(_MUTATED)} : '') +
({is_as_compiled} ? {literal(_AS_COMPILED + fingerprint)} : '')"""


def probe_pod(namespace: str) -> Any:
    """Returns a pod that even the restricted Pod Security Standard admits, with affinity and tolerations of its own."""
    security = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    term = _TERM | {"matchFields": [_REQUIREMENT | {"key": NAME_FIELD, "values": ["other"]}]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"generateName": "kubectl-pool-probe-", "namespace": namespace, "annotations": {_ANNOTATION: ""}},
        "spec": {
            "containers": [{"name": "probe", "image": "registry.k8s.io/pause:3.10", "securityContext": security}],
            "tolerations": [_TOLERATION | {"tolerationSeconds": 1}],
            "affinity": {
                "nodeAffinity": {
                    REQUIRED: {"nodeSelectorTerms": [term]},
                    PREFERRED: [{"weight": 1, "preference": term}],
                }
            },
        },
    }


def policies_at_work(admitted: Object | None, said: Iterable[str], refusal: str = "") -> PoliciesAtWork | None:
    """Reads the server's answer to a probe: the pod, if it was admitted, its warnings, and its refusal.

    Returns None if something else refused the pod before the validating policy was asked.
    """
    text = " ".join([*said, refusal])
    if admitted is None and _SEEN not in text:
        return None
    compiled = re.search(f"{_AS_COMPILED}([0-9a-f]+)", text)
    return PoliciesAtWork(
        validating=_SEEN in text,
        mutating=ADDITIONS_ANNOTATION in annotations_of(admitted) if admitted else _SEEN + _MUTATED in text,
        denies=_SEEN in refusal,
        fingerprint=compiled[1] if compiled else None,
    )
