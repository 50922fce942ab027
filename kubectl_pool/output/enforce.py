"""The output of `enforce`, which is manifests."""

from collections.abc import Sequence

from kubectl_pool.core.objects import Json
from kubectl_pool.output.formats.structured import as_json, as_yaml

_HEADER = """\
# Compiled from the pool rules by `kubectl pool enforce`. Change the rules, and not this file.
# To turn it all off: kubectl delete api-extensions -l {label}
"""


def policy_manifests(objects: Sequence[Json], output: str) -> str:
    if output == "json":
        return as_json({"apiVersion": "v1", "kind": "List", "items": objects})
    [label] = (f"{key}={value}" for key, value in objects[0]["metadata"]["labels"].items())
    return _HEADER.format(label=label) + "".join(f"---\n{as_yaml(each, with_blocks=True)}" for each in objects)
