"""What the parsers of JSON and of YAML both do to the values that they build."""

from typing import Any

from kubectl_pool.files.limits import MAX_MAPPINGS, TooMuchError


class Mappings:
    """Counts the mappings of one file as they are built."""

    def __init__(self) -> None:
        self._count = 0

    def finished(self, mapping: dict[Any, Any], *, keep_nulls: bool = False) -> dict[Any, Any]:
        """Counts the mapping, and returns it without its own null fields."""
        self._count += 1
        if self._count > MAX_MAPPINGS:
            raise TooMuchError(f"it has more than {MAX_MAPPINGS:,} mappings; split it into several files")
        if keep_nulls or None not in mapping.values():
            return mapping
        return {key: item for key, item in mapping.items() if item is not None}


def without_nulls(value: Any) -> Any:
    """Returns a copy of a JSON value without the fields that are null, which Go reads as if they were absent."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    return value
