"""Puts pins into one document of a manifest, and takes them out."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import yaml
from msgspec.structs import replace

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.objects import PodSpec
from kubectl_pool.core.templates import template_path, template_spec
from kubectl_pool.files.documents import load_documents
from kubectl_pool.files.errors import FileFormatError
from kubectl_pool.files.lists import DocumentPath, open_lists
from kubectl_pool.manifests.editor import Editor
from kubectl_pool.manifests.tree import UneditableError
from kubectl_pool.model.pin_record import ANNOTATION, PinRecord

_ANNOTATIONS = ("metadata", "annotations")


class Document:
    """The text of one YAML or JSON document, which `pin` and `unpin` replace with an edited text."""

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = text

    def objects(self) -> Iterator[tuple[DocumentPath, Any]]:
        """Yields each Kubernetes object with its path in the document, which is empty unless that is a List."""
        for entry in open_lists(self._value(self.text)):
            has_type = all(isinstance(value_at(entry.value, name), str) for name in ("apiVersion", "kind"))
            if has_type and not entry.is_list and isinstance(entry.value.get("metadata"), dict):
                yield entry.path, entry.value

    def unpin(self, at: DocumentPath, spec: PodSpec, record: PinRecord) -> None:
        self.text, _ = self._edited(self.text, at, spec, None, record.blanks)

    def pin(self, at: DocumentPath, spec: PodSpec, record: PinRecord) -> None:
        """Pins an unpinned object. Raises UneditableError unless unpinning would give back the very same text."""
        _, blanks = self._edited(self.text, at, spec, record, {})
        pinned, _ = self._edited(self.text, at, spec, replace(record, blanks=blanks), {})
        if self._edited(pinned, at, template_spec(_at(self._value(self.text), at)), None, blanks)[0] != self.text:
            raise UneditableError
        self.text = pinned

    def _edited(
        self, text: str, at: DocumentPath, spec: PodSpec, record: PinRecord | None, blanks: dict[str, str]
    ) -> tuple[str, dict[str, str]]:
        """Returns the text with this spec and record, and how each empty field that it filled was spelt.

        It parses the result again, to be sure that no YAML anchor has carried the edit to anything else.
        """
        expected = self._value(text)
        obj = _at(expected, at)
        old_annotations = value_at(obj, *_ANNOTATIONS)
        annotations = {key: value for key, value in (old_annotations or {}).items() if key != ANNOTATION}
        annotations |= {ANNOTATION: record.annotation()} if record else {}

        editor = Editor(text, blanks)
        editor.change((*at, *_ANNOTATIONS), old_annotations, annotations or None)
        editor.change((*at, *template_path(obj), "spec"), template_spec(obj), spec)
        value_at(obj, *template_path(obj))["spec"] = deepcopy(spec)
        obj["metadata"]["annotations"] = annotations
        try:
            result = self._value(editor.text)
        except (FileFormatError, yaml.YAMLError):
            raise UneditableError from None
        _at(result, at)["metadata"].setdefault("annotations", {})
        if result != expected:
            raise UneditableError
        return editor.text, editor.filled

    def _value(self, text: str) -> Any:
        return next(iter(load_documents(self.file, text.encode())), None)


def _at(value: Any, path: DocumentPath) -> Any:
    for step in path:
        value = value[step]
    return value
