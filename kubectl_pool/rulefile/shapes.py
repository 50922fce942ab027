"""Shapes, in which the rule format is declared. Each reads a YAML node, reports its errors, and gives a schema."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.objects import Json
from kubectl_pool.core.quantities import nanos
from kubectl_pool.model.rules import Location
from kubectl_pool.rulefile.parsing import entries, line_of, type_of
from kubectl_pool.rulefile.problems import Problem
from kubectl_pool.text.wording import did_you_mean, nearest_spelling

_TYPE_NAMES = {
    "str": "a string",
    "int": "a number",
    "float": "a number",
    "bool": "a boolean",
    "timestamp": "a date",
    "null": "empty",
    "seq": "a list",
    "map": "a mapping",
}


@dataclass(frozen=True)
class Place:
    """A position in a document that is being read, and the lists that collect problems and references."""

    document: Location
    location: Location
    kind: str
    name: str
    problems: list[Problem]
    references: list[tuple["Place", str, str]]
    """Each reference to another document so far: its place, the kind that it refers to, and the name."""
    path: str = ""

    def report(self, message: str) -> None:
        self.problems.append(Problem(self.location, message, self.kind, self.name))

    def step(self, step: str, node: Node) -> "Place":
        location = self.location._replace(line=line_of(node))
        return replace(self, location=location, path=f"{self.path}{step}".lstrip("."))


class Shape(ABC):
    """What may stand at one place in a rule."""

    def read(self, node: Node, at: Place) -> Any:
        """Returns the node's value, or reports a problem and returns None."""
        try:
            return self._read(node, at)
        except InvalidValueError as error:
            return at.report(f"{at.path}: {error}")

    @abstractmethod
    def _read(self, node: Node, at: Place) -> Any: ...

    @abstractmethod
    def schema(self) -> Json: ...


@dataclass(frozen=True)
class Text(Shape):
    """A string, which `check` may reject and `convert` turns into its value."""

    check: Callable[[str], None] = lambda _: None
    convert: Callable[[str], Any] = str

    def _read(self, node: Node, at: Place) -> Any:
        if isinstance(node, ScalarNode) and type_of(node) in ("int", "float", "bool", "timestamp"):
            raise InvalidValueError(
                f'{node.value} is {_TYPE_NAMES[type_of(node)]}, but a string belongs here; quote it: "{node.value}"'
            )
        if not isinstance(node, ScalarNode) or type_of(node) != "str":
            raise _mismatch(node, "a string")
        text = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins escaped surrogate pairs
        self.check(text)
        return self.convert(text)

    def schema(self) -> Json:
        return {"type": "string"}


@dataclass(frozen=True)
class Reference(Shape):
    """The name of another rule. Whether that rule exists is checked once all files have been read."""

    kind: str

    def _read(self, node: Node, at: Place) -> Any:
        if (name := Text().read(node, at)) is not None:
            at.references.append((at, self.kind, name))
        return name

    def schema(self) -> Json:
        return {"type": "string", "description": f"The name of a {self.kind}"}


@dataclass(frozen=True)
class Choice(Shape):
    """One of a fixed set of strings."""

    options: Collection[str]

    def _read(self, node: Node, at: Place) -> Any:
        if (text := Text().read(node, at)) is None:
            return None
        for option in self.options:
            if option == text:
                return option
        raise InvalidValueError(f'"{text}" is not one of {", ".join(self.options)}{did_you_mean(text, self.options)}')

    def schema(self) -> Json:
        return {"enum": list(self.options)}


class Integer(Shape):
    """A whole number."""

    def _read(self, node: Node, at: Place) -> Any:
        # Plain digits only: YAML versions disagree about 010 and 1_0.
        if type_of(node) != "int" or not re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,17})", str(node.value)):
            raise InvalidValueError("must be a whole number, with no quotes and no leading zero")
        return int(node.value)

    def schema(self) -> Json:
        return {"type": "integer"}


class Quantity(Shape):
    """An amount of a resource, such as 8, 500m or 1.5Ti."""

    def _read(self, node: Node, at: Place) -> Any:
        if type_of(node) not in ("str", "int", "float"):
            raise _mismatch(node, "a quantity such as 8 or 1.5Ti")
        if nanos(node.value) < 0:
            raise InvalidValueError("must not be negative")
        return node.value

    def schema(self) -> Json:
        return {"type": ["string", "number"]}


class AlwaysTrue(Shape):
    """The value `true`, for a field such as `all` that is either true or left out."""

    def _read(self, node: Node, at: Place) -> Any:
        if type_of(node) != "bool" or str(node.value).lower() != "true":
            raise InvalidValueError("can only be true, with no quotes")
        return True

    def schema(self) -> Json:
        return {"const": True}


class Anything(Shape):
    """Any value at all, which is not looked at."""

    def _read(self, node: Node, at: Place) -> Any:
        return node

    def schema(self) -> Json:
        return {}


@dataclass(frozen=True)
class OrNull(Shape):
    """A value of some shape, or null."""

    shape: Shape

    def _read(self, node: Node, at: Place) -> Any:
        return None if type_of(node) == "null" else self.shape.read(node, at)

    def schema(self) -> Json:
        return {"anyOf": [self.shape.schema(), {"type": "null"}]}


@dataclass(frozen=True)
class ListOf(Shape):
    """A list whose items all have one shape."""

    item: Shape
    if_empty: str | None = "give it an entry, or leave it out"
    """The advice to give if the list is empty, which is then an error. None allows an empty list."""

    def _read(self, node: Node, at: Place) -> Any:
        if self.if_empty and _is_empty(node):
            raise InvalidValueError(f"is empty; {self.if_empty}")
        if not isinstance(node, SequenceNode):
            raise _mismatch(node, "a list such as [] or [a, b]")
        return tuple(self.item.read(item, at.step(f"[{index}]", item)) for index, item in enumerate(node.value))

    def schema(self) -> Json:
        return {"type": "array", "items": self.item.schema(), "minItems": int(bool(self.if_empty))}


@dataclass(frozen=True)
class MapOf(Shape):
    """A mapping from any keys to values of one shape, which must not be empty."""

    key: Text
    value: Shape
    if_empty: str

    def _read(self, node: Node, at: Place) -> Any:
        if _is_empty(node):
            raise InvalidValueError(f"is empty; {self.if_empty}")
        return {self.key.read(key, place): self.value.read(value, place) for key, value, place in _fields(node, at)}

    def schema(self) -> Json:
        return {"type": "object", "additionalProperties": self.value.schema(), "minProperties": 1}


@dataclass(frozen=True)
class Record(Shape):
    """A mapping with known fields, from which `build` makes a value."""

    fields: Mapping[str, Shape]
    build: Callable[[dict[str, Any], Place], Any] = lambda values, _: values
    """It is called only if every field is valid, and may raise InvalidValueError about how they combine."""
    required: Collection[str] = ()
    one_of: Collection[str] = ()
    """Fields of which exactly one must be given."""
    if_empty: str | None = None
    others: Shape | None = field(default=None, kw_only=True)
    """The shape of any field that is not listed. With None, such a field is an error."""

    def _read(self, node: Node, at: Place) -> Any:
        if self.if_empty and _is_empty(node):
            raise InvalidValueError(f"is empty; {self.if_empty}")
        earlier_problems = len(at.problems)
        values = {}
        misspelt = set()  # a field that is reported as misspelt is not reported as missing too
        for key, value, place in _fields(node, at):
            if shape := self.fields.get(key.value, self.others):
                values[key.value] = shape.read(value, place)
            else:
                hint = did_you_mean(key.value, self.fields)
                misspelt.add(nearest_spelling(key.value, self.fields))
                place.report(f"unknown field {place.path}{hint or ' (known: ' + ', '.join(self.fields) + ')'}")
        for name in self.required:
            if name not in values and name not in misspelt:
                at.report(f"missing field {at.step(f'.{name}', node).path}")
        given = [name for name in self.one_of if name in values or name in misspelt]
        if self.one_of and len(given) != 1:
            raise InvalidValueError(f"needs exactly one of {', '.join(self.one_of)}")
        return self.build(values, at) if len(at.problems) == earlier_problems else None

    def schema(self) -> Json:
        return {
            "type": "object",
            "properties": {name: shape.schema() for name, shape in self.fields.items()},
            "additionalProperties": self.others.schema() if self.others else False,
            **({"required": list(self.required)} if self.required else {}),
            **({"oneOf": [{"required": [name]} for name in self.one_of]} if self.one_of else {}),
            **({"minProperties": 1} if self.if_empty else {}),
        }


def _fields(node: Node, at: Place) -> Iterator[tuple[Node, Node, Place]]:
    if not isinstance(node, MappingNode):
        raise _mismatch(node, "a mapping")
    lines: dict[str, int] = {}
    for key, value in entries(node):
        if not isinstance(key, ScalarNode):
            raise InvalidValueError("has a key that is not a string; render templates such as {{ … }} first")
        place = at.step(f".{key.value}", key)
        if key.value in lines:
            place.report(f"duplicate key {place.path} (first on line {lines[key.value]})")
        lines.setdefault(key.value, line_of(key))
        yield key, value, place


def _is_empty(node: Node) -> bool:
    return type_of(node) == "null" or node.value == []


def _mismatch(node: Node, wanted: str) -> InvalidValueError:
    return InvalidValueError(f"must be {wanted}, but is {_TYPE_NAMES.get(type_of(node), f'tagged {type_of(node)}')}")
