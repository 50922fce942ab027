"""Finds the parts of a JMESPath expression that are valid on a pod, but surely not what the author meant."""

from collections.abc import Iterator

from kubectl_pool.core.fields import FieldPath
from kubectl_pool.rulefile.expressions.paths import Paths, Tree, walk
from kubectl_pool.text.wording import did_you_mean

_ROOTS = ("apiVersion", "kind", "metadata", "spec", "status")
_IN_METADATA = ("labels", "annotations", "name", "namespace")
_STRING_MAPS = ("labels", "annotations", "nodeSelector", "requests", "limits")


def mistakes(tree: Tree, paths: Paths) -> Iterator[str]:
    meant_as_literals = set()
    for node, operands in paths.compared:
        literals = [child["value"] for child in node["children"] if child["type"] == "literal"]
        if not literals and (right := node["children"][1])["type"] == "field":
            meant_as_literals.add(name := right["value"])
            meant = f"for the string write '{name}'"
            if name in ("true", "false") and not any(_past_string_map(path) == 1 for path in operands):
                meant = f"for the boolean write `{name}`, and {meant}"
            if name != "null":  # an absent field is null, so this one works as it is meant
                yield f'"{name}" names a field, and two absent fields are equal; {meant}'
        if any(isinstance(each, int | float) for each in literals):
            for path in sorted(path for path in operands if _past_string_map(path) == 1):
                yield f"{_dotted(path)} is a string, so it is never a number or a boolean; use to_number() or '…'"

    for path in sorted(paths.named):
        if len(path) == 1 and path[0] not in (*_ROOTS, *meant_as_literals):
            hint = f" (did you mean metadata.{path[0]}?)" if path[0] in _IN_METADATA else did_you_mean(path[0], _ROOTS)
            yield f'a pod has no field "{path[0]}", so it is always null{hint}'
        if (extra := _past_string_map(path)) > 1 and not any(other[:-1] == path for other in paths.named):
            quoted = _dotted((*path[:-extra], ".".join(path[-extra:])))
            yield f"{_dotted(path)} is always null; quote a key that has dots: {quoted}"

    for node in walk(tree):
        if node["type"] == "subexpression" and node["children"][0]["type"] == "not_expression":
            yield "!a.b means (!a).b, which is always null; write !(a.b)"


def _past_string_map(path: FieldPath) -> int:
    """Returns how many steps the path takes inside a map of strings, such as `labels`."""
    return next((len(path) - index - 1 for index, step in enumerate(path) if step in _STRING_MAPS), 0)


def _dotted(path: FieldPath) -> str:
    return ".".join(step if step.isidentifier() else f'"{step}"' for step in path)
