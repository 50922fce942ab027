"""Builds JSON's types from YAML as the parser goes along.

PyYAML's own loader first builds a tree of nodes for a whole document, which takes some seventy times the size of its
text. A List is one document, however many objects it holds.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import yaml
from yaml.constructor import ConstructorError, SafeConstructor
from yaml.resolver import Resolver

from kubectl_pool.files.limits import CHARACTERS_PER_VALUE, MAX_ALIASED_VALUES, TooMuchError
from kubectl_pool.files.values import Mappings, without_nulls

_TAG = "tag:yaml.org,2002:"
_NO_TAG = (None, "!")
_TEXT_TAGS = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
_MAPPING_TAGS = {*_NO_TAG, f"{_TAG}map", f"{_TAG}set"}
_SEQUENCE_TAGS = {*_NO_TAG, f"{_TAG}seq", f"{_TAG}omap", f"{_TAG}pairs"}
_LONGEST_NUMBER = 1000
"""Anything longer is a string. Converting digits takes quadratic time, and no field has such a number."""


@dataclass(frozen=True, eq=False, slots=True)
class Anchor:
    """A value that has a name, by which aliases repeat it."""

    name: str
    position: int
    value: Any
    """It still has its null fields, since they override others in a merge. Nothing may change it."""
    size: int


class Alias(NamedTuple):
    """A place in the text where an anchor is used."""

    position: int
    anchor: Anchor
    overridden: frozenset[Any] = frozenset()
    """If it is merged into a mapping, the keys that the mapping has of its own."""


class YamlValues:
    """Reads one text. As in Kubernetes, a date stays a string, and a null field is the same as an absent one."""

    def __init__(self, text: str | bytes, anchors: Iterable[Anchor] = ()) -> None:
        """If the text is a part of a document, `anchors` are those that it uses from the parts before it."""
        self.aliases: list[Alias] = []
        self.anchors: dict[str, Anchor | None] = {each.name: each for each in anchors}
        """The latest anchor of each name in the current document. It is None until its value has ended."""
        self.document_start = 0
        """The position at which the current document starts."""
        self._next_event: Callable[[], Any] = yaml.CSafeLoader(text).get_event
        self._size = self._aliased = 0
        self._mappings = Mappings()

    def documents(self) -> Iterator[Any]:
        """Yields the documents that are not empty. Raises YAMLError, TooMuchError or RecursionError."""
        while event := self._next_event():
            if isinstance(event, yaml.DocumentStartEvent):
                self.document_start = _position(event)
            elif isinstance(event, yaml.DocumentEndEvent):
                self.anchors = {}
            elif isinstance(event, yaml.NodeEvent) and (value := self._value(event, is_shared=False)) is not None:
                yield value

    def _value(self, event: Any, *, is_shared: bool) -> Any:
        """Reads the value that starts with the event. One that `is_shared` keeps its nulls, and is copied later."""
        if isinstance(event, yaml.AliasEvent):
            value = self._aliased_value(event)
        elif event.anchor:
            self.anchors[event.anchor], size_before = None, self._size
            value = self._written_value(event, is_shared=True)
            self.anchors[event.anchor] = Anchor(event.anchor, _position(event), value, self._size - size_before)
        else:
            return self._written_value(event, is_shared=is_shared)
        return value if is_shared else without_nulls(value)

    def _aliased_value(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise _invalid("found undefined alias", event)
        if not (anchor := self.anchors[event.anchor]):
            raise TooMuchError("it is nested too deeply, since an alias stands inside its own anchor")
        self._size += anchor.size
        self._aliased += anchor.size
        if self._aliased > MAX_ALIASED_VALUES:
            raise TooMuchError(f"its aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        self.aliases.append(Alias(_position(event), anchor))
        return anchor.value

    def _written_value(self, event: Any, *, is_shared: bool) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            self._size += 1 + len(event.value) // CHARACTERS_PER_VALUE
            return _scalar(event)
        self._size += 1
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        if event.tag not in (_MAPPING_TAGS if is_mapping else _SEQUENCE_TAGS):
            raise _invalid(f"a {'mapping' if is_mapping else 'list'} can't have the tag {event.tag}", event)
        if is_mapping:
            return self._mapping(is_shared=is_shared)
        items = []
        while not isinstance(event := self._next_event(), yaml.SequenceEndEvent):
            items.append(self._value(event, is_shared=is_shared))
        return items

    def _mapping(self, *, is_shared: bool) -> dict[Any, Any]:
        own, merged, merged_alias = {}, {}, None
        while not isinstance(event := self._next_event(), yaml.MappingEndEvent):
            key = self._value(event, is_shared=True)
            if isinstance(key, dict | list):
                raise _invalid("found unhashable key", event)
            if key == "<<" and isinstance(event, yaml.ScalarEvent) and _tag_of(event) == f"{_TAG}merge":
                merged.update(self._merged(source := self._next_event()))
                merged_alias = len(self.aliases) - 1 if isinstance(source, yaml.AliasEvent) else None
            else:
                own[key] = self._value(self._next_event(), is_shared=is_shared)
        if merged_alias is not None:
            self.aliases[merged_alias] = self.aliases[merged_alias]._replace(overridden=frozenset(own))
        if merged:
            own = (merged if is_shared else without_nulls(merged)) | own
        return self._mappings.finished(own, keep_nulls=is_shared)

    def _merged(self, event: Any) -> dict[Any, Any]:
        """Reads the value of a `<<`. Of several mappings, the first that has a key decides it."""
        value = self._value(event, is_shared=True)
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(each, dict) for each in sources):
            raise _invalid("expected a mapping or list of mappings for merging", event)
        return {key: item for source in reversed(sources) for key, item in source.items()}


def _scalar(event: Any) -> Any:
    if event.tag in _NO_TAG and len(event.value) > _LONGEST_NUMBER:
        return event.value
    try:
        return _converted(event.value, event.tag, event.implicit)
    except (ValueError, LookupError, ConstructorError):  # PyYAML raises any of these for what a tag does not allow
        raise _invalid(f"a value is not a valid {_tag_of(event).rpartition(':')[2]}", event) from None


@lru_cache(maxsize=4096)  # this also makes all the objects of a file share the strings that they repeat
def _converted(text: str, tag: str | None, implicit: tuple[bool, bool]) -> Any:
    if (tag := _resolved(text, tag, implicit)) in _TEXT_TAGS:
        return text
    value = SafeConstructor().construct_document(yaml.ScalarNode(tag, text))
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _tag_of(event: Any) -> str:
    return _resolved(event.value, event.tag, event.implicit)


def _resolved(text: str, tag: str | None, implicit: tuple[bool, bool]) -> str:
    resolver: Any = Resolver()
    return str(resolver.resolve(yaml.ScalarNode, text, implicit) if tag in _NO_TAG else tag)


def _position(event: Any) -> int:
    return int(event.start_mark.index)


def _invalid(problem: str, event: Any) -> ConstructorError:
    return ConstructorError(None, None, problem, event.start_mark)
