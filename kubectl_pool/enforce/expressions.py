"""Translates the common part of JMESPath to CEL, for the `where` of a matcher.

JMESPath has null where CEL has an optional value. An expression that could fail on some pod, as `length(null)` does,
is refused: the engine would call that pod's home unknown, and a policy must decide.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from jmespath.visitor import TreeInterpreter

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.nodes.taints import toleration_text
from kubectl_pool.core.objects import Toleration
from kubectl_pool.enforce.cel import literal
from kubectl_pool.enforce.pod_fields import (
    POD,
    TOLERATIONS,
    WHY_NOT_READABLE,
    ListType,
    MapType,
    ObjectType,
    Scalar,
    Type,
)
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION
from kubectl_pool.model.rules import Expression
from kubectl_pool.rulefile.expressions.compiling import LONGEST_NUMBER, PLAIN_NUMBER
from kubectl_pool.rulefile.expressions.paths import Tree, walk
from kubectl_pool.text.wording import did_you_mean

_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_TESTS = {"contains": "contains", "starts_with": "startsWith", "ends_with": "endsWith"}
_INSTEAD = "match on a label that such pods have"
_COST_OF_A_NODE, _COST_OF_A_LOOP_STEP = 8, 30
"""Upper estimates, by the API server's count. A node is one of JMESPath's syntax tree."""
_LONGEST_ANNOTATION, _LONGEST_OTHER_TEXT = 2**18, 2**13


class UntranslatableError(InvalidValueError):
    """Admission can't evaluate a matcher exactly. The message says what to write instead."""


@dataclass(frozen=True)
class _Value:
    """A CEL expression that may be followed by a dot."""

    cel: str
    type: Type
    is_optional: bool = False
    nesting: int = 1
    """For a list, how many levels of lists hold its items. The server's CEL has no function to flatten them."""

    def when_present(self, step: Callable[["_Value"], "_Value"], name: str) -> "_Value":
        """Applies a step that needs a value, and gives none if there is none. `name` is an unused variable."""
        if not self.is_optional:
            return step(self)
        result = step(replace(self, cel=name, is_optional=False))
        method = "optFlatMap" if result.is_optional else "optMap"
        return replace(result, cel=f"{self.cel}.{method}({name}, {result.cel})", is_optional=True)

    @property
    def as_optional(self) -> str:
        return self.cel if self.is_optional else f"optional.of({self.cel})"


class Translation:
    """One expression in CEL, and the most that it can cost. Making one raises UntranslatableError."""

    def __init__(self, expression: Expression, added_tolerations: Sequence[Toleration]) -> None:
        """`added_tolerations` are those that a pin or the mutating policy may have put into the pod."""
        self._added_tolerations = added_tolerations
        self._variables = 0
        self._present: set[str] = set()
        """The optional values that an earlier operand of `&&` has shown to be there."""
        self.cost = _cost_of(expression.tree)
        self.cel = self._condition(expression.tree, _Value("object", POD))

    def _condition(self, node: Tree, current: _Value) -> str:
        """Returns whether the node's value is true by the rules of JMESPath."""
        children = node["children"]
        match node["type"]:
            case "or_expression":
                return f"({self._condition(children[0], current)} || {self._condition(children[1], current)})"
            case "and_expression":
                before = self._present.copy()
                left = self._condition(children[0], current)
                self._present |= self._shown_present(children[0], current)
                right = self._condition(children[1], current)
                self._present = before
                return f"({left} && {right})"
            case "not_expression":
                return f"!({self._condition(children[0], current)})"
            case "pipe":
                return self._condition(children[1], self._value(children[0], current))
            case "comparator":
                return self._comparison(node, current)
        return self._is_true(self._value(node, current))

    def _shown_present(self, node: Tree, current: _Value) -> set[str]:
        if node["type"] == "and_expression":
            return {each for child in node["children"] for each in self._shown_present(child, current)}
        return {self._value(node, current).cel} if node["type"] in ("field", "subexpression") else set()

    def _is_true(self, value: _Value) -> str:
        match value.type:
            case Scalar.NUMBER:
                return f"{value.cel}.hasValue()" if value.is_optional else "true"
            case Scalar.BOOLEAN:
                return _or_else(value, "false")
            case Scalar.STRING:
                return f"{_or_else(value, literal(''))} != ''"
            case ListType():
                return self._has_any(value, None)
        return f"size({_or_else(_readable_whole(value), '{}')}) > 0"

    def _has_any(self, items: _Value, test: Callable[[_Value], str] | None) -> str:
        """Returns whether a list, which may be absent, has an item that passes the test, or with None any item."""
        cel = _or_else(_readable_whole(items), "[]")
        if test is None and items.nesting == 1:
            return f"size({cel}) > 0"
        item = _item_of(items, self._variable())
        inner = self._has_any(item, test) if items.nesting > 1 or test is None else test(item)
        return f"{cel}.exists({item.cel}, {inner})"

    def _comparison(self, node: Tree, current: _Value) -> str:
        sign = _SIGNS[node["value"]]
        # A bare `null` names a field, which no object has, and so it works as people mean it.
        nulls = [("literal", None), *([("field", "null")] if isinstance(current.type, ObjectType) else [])]
        operands = [each for each in node["children"] if (each["type"], each.get("value")) not in nulls]
        values = [self._value(each, current) for each in operands]
        if len(values) == 1 and sign in ("==", "!="):
            return f"{'!' if sign == '==' else ''}{_readable_whole(values[0]).as_optional}.hasValue()"
        if len(values) != 2 or values[0].type != values[1].type or not isinstance(values[0].type, Scalar):
            raise UntranslatableError(
                f"{sign} compares values of different types, or lists or objects; compare a string with '…', "
                "and use to_number() or length() to compare with a number"
            )
        left, right = values
        if sign in ("==", "!="):
            is_optional = left.is_optional or right.is_optional
            return f"{left.as_optional} {sign} {right.as_optional}" if is_optional else f"{left.cel} {sign} {right.cel}"
        if left.type is not Scalar.NUMBER:
            raise UntranslatableError(f"{sign} is translated only for numbers; use to_number() on both sides")

        def compared(one: _Value) -> _Value:
            return right.when_present(lambda other: _boolean(f"{one.cel} {sign} {other.cel}"), self._variable())

        return _or_else(left.when_present(compared, self._variable()), "false")

    def _value(self, node: Tree, current: _Value) -> _Value:
        children = node["children"]
        match node["type"]:
            case "current" | "identity":
                return current
            case "literal":
                return _constant(node["value"])
            case "field":
                return _field(current, node["value"])
            case "subexpression" | "index_expression" | "pipe":
                for child in children:
                    current = self._value(child, current)
                return current
            case "index":
                return _indexed(_readable_whole(current), node["value"])
            case "flatten":
                return _flattened(_list(self._value(children[0], current)))
            case "projection" | "filter_projection":
                return self._projection(node, _list(self._value(children[0], current)))
            case "or_expression":
                return self._first_true(*(self._value(child, current) for child in children))
            case "function_expression":
                return self._call(node["value"], children, current)
            case "not_expression":
                return _boolean(self._condition(node, current))
            case "comparator" if node["value"] in ("eq", "ne"):
                return _boolean(self._condition(node, current))
        what = node["type"].removesuffix("_expression").replace("_", " ")
        raise UntranslatableError(
            f'its "{what}" is not translated here; write it with filters and tests, or {_INSTEAD}'
        )

    def _projection(self, node: Tree, items: _Value) -> _Value:
        assert isinstance(items.type, ListType)
        _, step, *test = node["children"]
        if items.type is TOLERATIONS:
            self._check_ignores_added_tolerations(test)
        self.cost += (most := items.type.most) * sum(map(_cost_of, (step, *test)))

        def projected(of: _Value) -> _Value:
            item = _item_of(of, self._variable())
            if of.nesting > 1:
                inner = projected(item)
                return replace(inner, cel=f"{of.cel}.map({item.cel}, {inner.cel})", nesting=of.nesting)
            tests, result = [self._condition(each, item) for each in test], _readable_whole(self._value(step, item))
            if result.nesting > 1:
                raise UntranslatableError("it has too many levels of lists; put [] after each list")
            tests += [f"{result.cel}.hasValue()"] if result.is_optional else []
            kept = f"{of.cel}.filter({item.cel}, {' && '.join(tests)})" if tests else of.cel
            value = f"{result.cel}.value()" if result.is_optional else result.cel
            return _Value(kept if result == item else f"{kept}.map({item.cel}, {value})", ListType(result.type, most))

        return items.when_present(projected, self._variable())

    def _check_ignores_added_tolerations(self, test: Sequence[Tree]) -> None:
        """A matcher must not see a pin, and a pod does not show which of its tolerations came from one."""
        if not test:
            _readable_whole(_Value("", TOLERATIONS))
        for toleration in self._added_tolerations:
            if TreeInterpreter().visit(_filter_tree(test[0]), [toleration]):
                raise UntranslatableError(
                    f"it would see the toleration {toleration_text(toleration)} that a PinPolicy adds; {_INSTEAD}"
                )

    def _first_true(self, first: _Value, second: _Value) -> _Value:
        """Translates `a || b` where its value is used, which is mostly to give `a` a default."""
        if first.type != second.type and (second.cel, type(first.type)) not in (("[]", ListType), ("{}", MapType)):
            raise UntranslatableError("the two sides of its || have different types; give a default of the same type")
        if second.cel in ("''", "[]", "{}", "false"):
            return replace(first, cel=_or_else(_readable_whole(first), second.cel), is_optional=False)
        if first.nesting != second.nesting:
            raise UntranslatableError("its || joins lists of different depths; test each of them on its own")
        if second.is_optional:
            return replace(
                first, cel=f"({self._is_true(first)} ? {first.as_optional} : {second.cel})", is_optional=True
            )
        cel = f"({self._is_true(first)} ? {first.cel}{'.value()' if first.is_optional else ''} : {second.cel})"
        return replace(first, cel=cel, is_optional=False)

    def _call(self, name: str, arguments: Sequence[Tree], current: _Value) -> _Value:
        if name not in ("length", "to_number", *_TESTS):
            known = ", ".join(sorted(["length", "to_number", *_TESTS]))
            raise UntranslatableError(f"{name}() is not translated; use a filter with {known}, or {_INSTEAD}")
        subject, *others = (_readable_whole(self._value(each, current)) for each in arguments)
        if name == "to_number":
            return subject.when_present(_as_number, self._variable())
        subject = self._surely_present(name, subject)
        if name == "length" and subject.type not in (Scalar.NUMBER, Scalar.BOOLEAN):
            return _Value(f"double({self._length(subject)})", Scalar.NUMBER)
        wanted = others[0].type if name == "contains" else None
        if isinstance(subject.type, ListType) and isinstance(wanted, Scalar) and subject.type.item is wanted:
            self.cost += subject.type.most * _cost_of(arguments[1])
            return _boolean(self._has_any(subject, lambda item: f"{item.as_optional} == {others[0].as_optional}"))
        part = arguments[-1]["value"] if others and arguments[-1]["type"] == "literal" else None
        if subject.type is not Scalar.STRING or not isinstance(part, str):
            raise UntranslatableError(f"{name}() is not translated for these types; give it a string and a '…'")
        longest = _LONGEST_ANNOTATION if ".?annotations" in subject.cel else _LONGEST_OTHER_TEXT
        self.cost += (longest // 10) * (len(part) // 10 + 1 if name == "contains" else 1)
        return _Value(f"{subject.cel}.{_TESTS[name]}({literal(part)})", Scalar.BOOLEAN)

    def _surely_present(self, function: str, value: _Value) -> _Value:
        if not value.is_optional:
            return value
        if value.cel in self._present:
            return replace(value, cel=f"{value.cel}.value()", is_optional=False)
        default = "''" if isinstance(value.type, Scalar) else "`[]`" if isinstance(value.type, ListType) else "`{}`"
        raise UntranslatableError(
            f"{function}() fails on a pod that lacks the field; write FIELD || {default} in its place"
        )

    def _length(self, value: _Value) -> str:
        if value.nesting == 1:
            return f"size(dyn({value.cel}))"
        item = _item_of(value, self._variable())
        return f"{value.cel}.map({item.cel}, {self._length(item)}).sum()"

    def _variable(self) -> str:
        self._variables += 1
        return f"x{self._variables}"


def _cost_of(node: Tree) -> int:
    nodes = list(walk(node))
    patterns = sum(each.get("value") == "to_number" for each in nodes)
    return _COST_OF_A_LOOP_STEP + _COST_OF_A_NODE * len(nodes) + patterns * LONGEST_NUMBER * len(PLAIN_NUMBER) // 30


def _filter_tree(test: Tree) -> Tree:
    itself = {"type": "identity", "children": []}
    return {"type": "filter_projection", "children": [itself, itself, test]}


def _boolean(cel: str) -> _Value:
    return _Value(f"({cel})", Scalar.BOOLEAN)


def _or_else(value: _Value, default: str) -> str:
    return f"{value.cel}.orValue({default})" if value.is_optional else value.cel


def _constant(value: object) -> _Value:
    match value:
        case bool():
            return _Value(literal(value), Scalar.BOOLEAN)
        case str():
            return _Value(literal(value), Scalar.STRING)
        case int() | float() if abs(value) < 2**53:
            return _Value(f"({float(value)!r})" if value < 0 else repr(float(value)), Scalar.NUMBER)
        case list() if all(isinstance(each, str) for each in value):
            return _Value(literal(value), ListType(Scalar.STRING, len(value)))
        case dict() if not value:
            return _Value("{}", MapType())
    raise UntranslatableError(
        "one of its literals is not translated; use strings, numbers, booleans or lists of strings"
    )


def _field(parent: _Value, name: str) -> _Value:
    if isinstance(parent.type, MapType):
        if name == ADDITIONS_ANNOTATION:
            raise UntranslatableError(f"admission itself writes {name}; {_INSTEAD}")
        return _Value(f"{parent.cel}[?{literal(name)}]", Scalar.STRING, is_optional=True)
    if not isinstance(parent.type, ObjectType):
        raise UntranslatableError(
            f'"{name}" is always null there; quote a key that has dots, put [] after a list, and write !(a.b) for !a.b'
        )
    known = {**parent.type.required, **parent.type.optional}
    if name not in known:
        why = WHY_NOT_READABLE.get(
            name, f"it is not among the fields that we translate{did_you_mean(name, known)}; {_INSTEAD}"
        )
        raise UntranslatableError(f'the field "{name}" can\'t be read: {why}')
    is_optional = parent.is_optional or name in parent.type.optional
    value = _Value(f"{parent.cel}.{'?' if is_optional else ''}{name}", known[name], is_optional)
    # Every number is a double, since the server's CEL does not compare optional numbers of different types.
    return (
        value.when_present(lambda n: replace(n, cel=f"double(dyn({n.cel}))"), "n")
        if value.type is Scalar.NUMBER
        else value
    )


def _readable_whole(value: _Value) -> _Value:
    if value.type is TOLERATIONS:
        raise UntranslatableError(
            "a pin adds tolerations; test for one of the pod's own, as in spec.tolerations[?key=='…']"
        )
    if isinstance(value.type, MapType | ObjectType) and value.type.is_changed_by_admission:
        raise UntranslatableError("it reads a whole object that admission adds to; name one of its fields")
    return value


def _list(value: _Value) -> _Value:
    if not isinstance(value.type, ListType):
        raise UntranslatableError("it filters or projects what is no list, which is always null; name a field instead")
    return value


def _item_of(items: _Value, name: str) -> _Value:
    assert isinstance(items.type, ListType)
    return _Value(name, items.type, nesting=items.nesting - 1) if items.nesting > 1 else _Value(name, items.type.item)


def _indexed(items: _Value, index: int) -> _Value:
    if not isinstance(items.type, ListType) or items.nesting > 1 or not 0 <= index < 2**31:
        raise UntranslatableError("that index is not translated; count from the start of a plain list, or use a filter")
    is_optional = items.is_optional or not (index == 0 and items.type.is_never_empty)
    return _Value(f"{items.cel}[{'?' if is_optional else ''}{index}]", items.type.item, is_optional)


def _flattened(items: _Value) -> _Value:
    assert isinstance(items.type, ListType)
    if not isinstance(inner := items.type.item, ListType):
        return items
    return replace(items, type=replace(inner, is_never_empty=False), nesting=items.nesting + 1)


def _as_number(value: _Value) -> _Value:
    if value.type is Scalar.NUMBER:
        return value
    if value.type is not Scalar.STRING:
        raise UntranslatableError("to_number() is always null there; give it a string")
    text = f"dyn({value.cel})"  # the server's type checker would otherwise guess, from size(), that it is bytes
    is_number = f"size({text}) <= {LONGEST_NUMBER} && {text}.matches({literal(f'^{PLAIN_NUMBER}$')})"
    return _Value(
        f"({is_number} ? optional.of(double({text}.trim())) : optional.none())", Scalar.NUMBER, is_optional=True
    )
