"""Parses JSON and YAML files, as kubectl writes and reads them, into plain values."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from kubectl_pool.files.errors import FileFormatError

_SPACE = re.compile(r"[\s\ufeff]*")
_VALUES_PER_BYTE = 100


class _Loader(yaml.CSafeLoader):
    """A YAML loader that gives only JSON's types, as Kubernetes has them. A date stays a string."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def load_documents(name: str, content: bytes) -> list[Any]:
    """Returns the documents of a file, without null fields, which in Kubernetes are the same as absent ones.

    No error quotes the content, since the file may hold secrets.
    """
    try:
        text = content.decode(json.detect_encoding(content))
        documents = (each.value for each in json_documents(text)) if is_json(text) else yaml.load_all(text, _Loader)
        budget = iter(range(_VALUES_PER_BYTE * len(content)))
        return [_without_nulls(document, budget) for document in documents if document is not None]
    except json.JSONDecodeError as error:
        raise FileFormatError(f"{name}:{error.lineno}: not valid JSON: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FileFormatError(f"{name}{line}: not valid YAML: {error.problem}") from None
    except (UnicodeError, yaml.YAMLError):
        raise FileFormatError(f"{name}: not UTF-8 or UTF-16 text") from None
    except ValueError:
        raise FileFormatError(f"{name}: holds a number that can't be read") from None
    except (RecursionError, StopIteration):
        raise FileFormatError(f"{name}: nested too deeply, or its aliases expand too far") from None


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


def _without_nulls(value: Any, budget: Iterator[int]) -> Any:
    next(budget)
    if isinstance(value, dict):
        return {key: _without_nulls(item, budget) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item, budget) for item in value]
    return value
