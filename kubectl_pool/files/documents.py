"""Parses JSON and YAML files, as kubectl writes and reads them, into plain values."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from kubectl_pool.files.errors import FileFormatError
from kubectl_pool.files.limits import CHARACTERS_PER_VALUE, MAX_ALIASED_VALUES

_SPACE = re.compile(r"[\s\ufeff]*")
_MAY_HAVE_ALIAS = re.compile(r"(?<![^\s\[{,:?])\*[-\w]")


class _Loader(yaml.CSafeLoader):
    """A YAML loader that gives only JSON's types, as Kubernetes has them. A date stays a string."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError):  # PyYAML lets these through for a value that its tag does not allow
            problem = f"a value is not a valid {node.tag.rpartition(':')[2]}"
            raise yaml.constructor.ConstructorError(None, None, problem, node.start_mark) from None


for _tag, _constructor in {
    "timestamp": _Loader.construct_yaml_str,
    "value": _Loader.construct_yaml_str,
    "binary": lambda loader, node: loader.construct_yaml_binary(node).decode(errors="replace"),
    "set": _Loader.construct_yaml_map,
    "omap": _Loader.construct_yaml_seq,
    "pairs": _Loader.construct_yaml_seq,
}.items():
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _constructor)


def load_documents(name: str, content: bytes) -> list[Any]:
    """Returns the documents of a file, without null fields, which in Kubernetes are the same as absent ones.

    No error quotes the content, since the file may hold secrets.
    """
    try:
        text = content.decode(json.detect_encoding(content))
        if is_json(text):
            documents: Iterator[Any] = (each.value for each in json_documents(text))
        else:
            if _MAY_HAVE_ALIAS.search(text):
                _check_expansion(name, text)
            documents = yaml.load_all(text, _Loader)
        return [without_nulls(document) for document in documents if document is not None]
    except json.JSONDecodeError as error:
        raise FileFormatError(f"{name}:{error.lineno}: not valid JSON: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FileFormatError(f"{name}{line}: not valid YAML: {error.problem}") from None
    except (UnicodeError, yaml.YAMLError):
        raise FileFormatError(f"{name}: not UTF-8 or UTF-16 text") from None
    except ValueError:
        raise FileFormatError(f"{name}: holds a number that can't be read") from None
    except RecursionError:
        raise FileFormatError(f"{name}: it is nested too deeply") from None


def _check_expansion(name: str, text: str) -> None:
    """Raises FileFormatError for YAML whose aliases stand for too much. It builds no value."""
    sizes: dict[str, int] = {}
    starts: list[tuple[str | None, int]] = []
    total = aliased = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            total += (size := 1 + len(event.value) // CHARACTERS_PER_VALUE)
            if event.anchor:
                sizes[event.anchor] = size
        elif isinstance(event, yaml.CollectionStartEvent):
            starts.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = starts.pop()
            if anchor:
                sizes[anchor] = total - start
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in starts):
                raise FileFormatError(f"{name}: it is nested too deeply, since an alias stands inside its own anchor")
            size = sizes.get(event.anchor or "", 0)
            total, aliased = total + size, aliased + size
            if aliased > MAX_ALIASED_VALUES:
                raise FileFormatError(f"{name}: its aliases expand to more than {MAX_ALIASED_VALUES:,} values")


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', text)) and "\n---" not in text


class JsonDocument(NamedTuple):
    """A JSON value, and where it starts and ends in its file."""

    value: Any
    start: int
    end: int


def json_documents(text: str) -> Iterator[JsonDocument]:
    """Yields each JSON value in the text. There are several if the output of several commands went to one file."""
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        yield JsonDocument(value, space.end(), position)


def without_nulls(value: Any) -> Any:
    """Returns a copy of a JSON value without the fields that are null, which Go reads as if they were absent."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    return value
