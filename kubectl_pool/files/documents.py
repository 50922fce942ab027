"""Parses JSON and YAML files, as kubectl writes and reads them, into plain values."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import yaml

from kubectl_pool.files.errors import FileFormatError
from kubectl_pool.files.limits import TooMuchError
from kubectl_pool.files.values import Mappings
from kubectl_pool.files.yaml_values import YamlValues

_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
_SPACE = re.compile(r"(?:[\s\ufeff]|\\ufeff)*+")
"""What may stand between documents. Files that were joined may each start with a byte order mark."""


def load_documents(name: str, content: bytes) -> list[Any]:
    """Returns the documents of a file, without null fields, which in Kubernetes are the same as absent ones."""
    with parsing(name):
        if (encoding := json.detect_encoding(content)) != "utf-8":
            content = content.decode(encoding).encode()
        # The whole text is never decoded as it is, since one emoji makes Python use four bytes for each character.
        if not is_json(content.decode("latin-1")):
            return list(YamlValues(content).documents())
        text = _NOT_ASCII.sub(lambda found: json.dumps(found[0].decode())[1:-1].encode(), content).decode()
        return [each.value for each in json_documents(text) if each.value is not None]


@contextmanager
def parsing(name: str) -> Iterator[None]:
    """Turns the parsers' errors into FileFormatError. None quotes the content, since the file may hold secrets."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise FileFormatError(f"{name}:{error.lineno}: not valid JSON: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FileFormatError(f"{name}{line}: not valid YAML: {error.problem}") from None
    except TooMuchError as error:
        raise FileFormatError(f"{name}: {error}") from None
    except (UnicodeError, yaml.YAMLError):
        raise FileFormatError(f"{name}: not UTF-8 or UTF-16 text") from None
    except ValueError:
        raise FileFormatError(f"{name}: holds a number that can't be read") from None
    except RecursionError:
        raise FileFormatError(f"{name}: it is nested too deeply") from None
    except MemoryError:
        raise FileFormatError(f"{name}: there is not enough memory to read it; split it into several files") from None


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', text)) and "\n---" not in text


class JsonDocument(NamedTuple):
    """A JSON value, and where it starts and ends in its file."""

    value: Any
    start: int
    end: int


def json_documents(text: str) -> Iterator[JsonDocument]:
    """Yields each JSON value in the text. There are several if the output of several commands went to one file."""
    decoder, position = json.JSONDecoder(object_hook=Mappings().finished), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        yield JsonDocument(value, space.end(), position)
