"""Which fields of a kind a snapshot file holds. A field that it left out is unknown, and must not be read as absent."""

from dataclasses import dataclass

from kubectl_pool.core.fields import FieldPath, Fields, is_below, overlap


@dataclass(frozen=True)
class SavedFields:
    """The fields that were saved of one kind. The default is the whole object, which is what a live cluster gives."""

    kept: frozenset[FieldPath] = frozenset({()})
    """Nothing was saved but the fields at and below these paths."""
    omitted: frozenset[FieldPath] = frozenset()
    """These fields were left out, even where `kept` includes them."""
    has_all_templates: bool = True
    """Whether every pod template was saved, wherever it is. The first release saved only one at `spec.template`."""
    needed: frozenset[FieldPath] = frozenset()
    """Those of the omitted fields that our commands read, which the release that wrote the file did not."""

    def missing(self, path: FieldPath) -> FieldPath | None:
        """Returns a field at, above or below the path that was not saved, or None if all of the path's value was."""
        if not self._keeps(path):
            return path
        return min((each for each in self.omitted if overlap(each, path)), default=None)

    def needed_among(self, fields: Fields) -> list[FieldPath]:
        """Returns what a command that asks for these fields has to do without."""
        return sorted(path for path in self.needed if any(overlap(path, each) for each in fields.declared))

    def __and__(self, other: "SavedFields") -> "SavedFields":
        """Returns the fields that both have."""
        kept = {*filter(other._keeps, self.kept), *filter(self._keeps, other.kept)}
        return SavedFields(
            frozenset(kept),
            self.omitted | other.omitted,
            self.has_all_templates and other.has_all_templates,
            self.needed | other.needed,
        )

    def _keeps(self, path: FieldPath) -> bool:
        return any(is_below(path, each) for each in self.kept)


EVERY_FIELD = SavedFields()
