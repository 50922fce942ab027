"""The one place that changes a cluster. Every write is guarded, so that it can't land on what we did not see."""

from kubectl_pool.cluster.live import LiveCluster
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.objects import Json, Object, name_of, namespace_of, uid_of
from kubectl_pool.model.plan import Change, Edit

FIELD_MANAGER = "kubectl-pool"


class Writer:
    def __init__(self, cluster: LiveCluster, *, dry_run: bool = False) -> None:
        self._cluster = cluster
        self._query = {"fieldManager": FIELD_MANAGER} | ({"dryRun": "All"} if dry_run else {})

    def apply(self, change: Change) -> None:
        """The template and the record in one patch: both change, or neither does."""
        self._patch(change.subject, [_operation(edit) for edit in change.edits])

    def _patch(self, obj: Object, operations: list[Json]) -> Json:
        # Replacing the resourceVersion gives a clear Conflict when it is stale, which a failed `test` does not.
        guards = [
            {"op": "replace", "path": "/metadata/uid", "value": uid_of(obj)},
            {"op": "replace", "path": "/metadata/resourceVersion", "value": obj["metadata"]["resourceVersion"]},
        ]
        patched: Json = self._cluster.api.write(
            "PATCH", self._path(obj), guards + operations, self._query, "application/json-patch+json"
        )
        return patched

    def _path(self, obj: Object, subresource: str = "") -> str:
        resource = self._cluster.resource(kind_of(obj))
        assert resource, "the object was read from this cluster"
        return resource.path(namespace_of(obj), name_of(obj), subresource)


def _operation(edit: Edit) -> Json:
    pointer = "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in edit.path)
    return (
        {"op": "remove", "path": pointer} if edit.value is None else {"op": "add", "path": pointer, "value": edit.value}
    )
