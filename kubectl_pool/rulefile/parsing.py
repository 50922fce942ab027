"""Parses a rule file into YAML nodes, which know their lines. No object is constructed, so no tag can run code."""

import warnings

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from kubectl_pool.model.rules import Location
from kubectl_pool.rulefile.problems import Problem, RulesError

MAX_BYTES = 2**20
MAX_DEPTH = 64
MAX_VALUES = 200_000
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


def parse(file: str, content: bytes) -> list[Node]:
    """Returns the documents of a file. Raises RulesError."""
    if len(content) > MAX_BYTES:
        raise _file_error(file, 0, "larger than 1 MiB; split it into several files")
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            documents = list(yaml.compose_all(content))
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, (error.context, error.problem)))
        if "\N{NO-BREAK SPACE}".encode() in content:  # it comes with text that is copied from a web page
            cause += "; the file has no-break spaces, which must be plain spaces outside of quotes"
        message = _TOO_DEEP if isinstance(error, MaxDepthExceededError) else f"not valid YAML: {cause}"
        raise _file_error(file, mark.line + 1, message) from None
    except ReaderError as error:
        cause = f"{error.reason} at position {error.position}"
        raise _file_error(file, 0, f"not UTF-8 or UTF-16 text ({cause}); save it as UTF-8") from None
    except (AssertionError, ValueError, OverflowError) as error:  # how ruamel rejects odd directives and escapes
        raise _file_error(file, 0, f"not valid YAML: {error}") from None
    _check_expansion(file, documents)
    return documents


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def type_of(node: Node) -> str:
    """Returns YAML's name for the node's type, such as str, int, bool, null, seq or map, or else its custom tag."""
    name = str(node.tag).removeprefix("tag:yaml.org,2002:")
    return "str" if name == "value" else name


def entries(mapping: MappingNode) -> list[tuple[Node, Node]]:
    """Returns the keys and values of a mapping, with `<<` merged in. A key that was written twice comes twice."""
    own = [(key, value) for key, value in mapping.value if type_of(key) != "merge"]
    merged = []
    taken = {key.value for key, _ in own if isinstance(key, ScalarNode)}
    for key, value in mapping.value:
        if type_of(key) != "merge":
            continue
        for source in value.value if type_of(value) == "seq" else [value]:
            inherited = entries(source) if isinstance(source, MappingNode) else [(key, value)]
            merged += [(k, v) for k, v in inherited if not isinstance(k, ScalarNode) or k.value not in taken]
            taken |= {k.value for k, _ in inherited if isinstance(k, ScalarNode)}
    return own + merged


def child(node: Node | None, key: str) -> Node | None:
    if not isinstance(node, MappingNode):
        return None
    return next((value for name, value in entries(node) if name.value == key), None)


def plain_child(node: Node | None, key: str) -> object:
    """Returns a field of a mapping as a string if it is a scalar, and as a list of nodes if it is a sequence."""
    found = child(node, key)
    return found.value if isinstance(found, ScalarNode | SequenceNode) else found


def text_at(node: Node | None, key: str) -> str:
    found = child(node, key)
    return found.value if isinstance(found, ScalarNode) else ""


def _check_expansion(file: str, documents: list[Node]) -> None:
    """Raises RulesError if the aliases expand too far. A few lines can stand for billions of values."""
    pending = [(document, 1) for document in documents]
    for _ in range(MAX_VALUES + 1):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise _file_error(file, line_of(node), f"{_TOO_DEEP} once its aliases are expanded")
        if isinstance(node, MappingNode):
            pending += ((each, depth + 1) for pair in node.value for each in pair)
        elif not isinstance(node, ScalarNode):
            pending += ((each, depth + 1) for each in node.value)
    raise _file_error(file, 0, f"more than {MAX_VALUES:,} values once its aliases are expanded")


def _file_error(file: str, line: int, message: str) -> RulesError:
    return RulesError([Problem(Location(file, line), message)])
