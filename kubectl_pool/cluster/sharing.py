"""Replicas are nearly the same object. Keeping one copy of what they have in common halves our memory."""

from collections.abc import Sequence
from typing import Any

import msgspec

_SHARED = {
    "metadata": ("namespace", "labels", "annotations", "ownerReferences"),
    "spec": ("containers", "initContainers", "tolerations", "affinity", "nodeSelector", "schedulerName"),
    "status": ("phase", "conditions", "containerStatuses"),
}
_encode = msgspec.json.Encoder().encode


def share_equal_fields(page: Sequence[Any]) -> Sequence[Any]:
    """Within one page, since lists come sorted by name. The pods must not be changed in place afterwards."""
    seen: dict[bytes, Any] = {}
    for pod in page:
        for section, names in _SHARED.items():
            fields = pod.get(section, ())
            for name in names:
                if name in fields:
                    fields[name] = seen.setdefault(_encode(fields[name]), fields[name])
    return page
