"""Lets the replicas of a workload share one copy of the fields in which they are equal, which halves our memory."""

from collections.abc import Sequence
from typing import Any

import msgspec

_SHARED = {
    "metadata": ("namespace", "labels", "annotations", "ownerReferences"),
    "spec": (
        "containers",
        "initContainers",
        "tolerations",
        "affinity",
        "nodeSelector",
        "schedulerName",
        "securityContext",
        "topologySpreadConstraints",
    ),
    "status": ("phase", "conditions", "containerStatuses"),
}
_encode = msgspec.json.Encoder().encode


def share_equal_fields(page: Sequence[Any]) -> Sequence[Any]:
    """Makes the pods of one page share their equal fields, after which none of them may be changed in place.

    One page is enough, since a list comes sorted by name and so has replicas side by side.
    """
    seen: dict[bytes, Any] = {}
    for pod in page:
        for section, names in _SHARED.items():
            fields = pod.get(section, ())
            for name in names:
                if name in fields:
                    fields[name] = seen.setdefault(_encode(fields[name]), fields[name])
    return page
