"""The snapshot file: JSON Lines. A header, then each kind's section line and objects, then an end record."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from kubectl_pool.cluster.resources import Resource
from kubectl_pool.core.fields import FieldPath
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Json

VERSION = 1


class _Record(Struct, tag_field="record", rename="camel", kw_only=True, omit_defaults=True):
    """A line that is not a Kubernetes object."""


class Header(_Record, tag="kubectl-pool/snapshot"):
    version: int
    taken: Annotated[datetime, Meta(tz=True)]
    omitted: tuple[FieldPath, ...] = ()
    """The fields that were left out of every pod and every pod template."""


class Section(_Record, tag="section"):
    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    short_names: tuple[str, ...] = ()
    singular: str = ""
    unreadable: str = ""
    """Why the kind could not be read, in which case no objects follow."""
    kept: tuple[FieldPath, ...] | None = None
    """Nothing was saved of the kind but what is at and below these paths. The first release did not write this."""
    omitted: tuple[FieldPath, ...] = ()
    """The fields of the kind that were left out, beside those that the header lists for pods and pod templates."""
    scales: dict[str, Json] = {}
    """The scale subresources of a custom kind, by `namespace/name`."""

    @property
    def resource(self) -> Resource:
        kind = GroupKind(self.group, self.kind)
        return Resource(
            kind, self.version, self.plural, self.short_names, self.namespaced, self.singular, bool(self.scales)
        )


class End(_Record, tag="end"):
    lines: int
    """How many lines came before it."""
