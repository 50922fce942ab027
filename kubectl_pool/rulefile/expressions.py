"""JMESPath: compiling, the checks that the library leaves for later, and finding which fields an expression reads."""

import warnings
from collections.abc import Iterator
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from kubectl_pool.core.errors import did_you_mean
from kubectl_pool.model.fields import Path
from kubectl_pool.model.policy import Expression, ExpressionError

Tree = Any
_FUNCTIONS: dict[str, Any] = Functions.FUNCTION_TABLE
_INTERPRETER = TreeInterpreter()
_PLACEMENT = (("status",), ("spec", "nodeName"))


def compile_expression(text: str) -> Expression:
    tree = _parse(text)

    def search(value: object) -> Any:
        try:
            return _INTERPRETER.visit(tree, value)
        except JMESPathTypeError as error:  # its own message quotes the value, which may be a secret
            expected = " or ".join(error.expected_types)
            raise ExpressionError(f"{error.function_name}() needs {expected}, but got {error.actual_type}") from None
        except (TypeError, ValueError, ArithmeticError, RecursionError) as error:
            raise ExpressionError(str(error)) from None

    return Expression(text, frozenset(_Paths(tree).read), search)


def compile_matcher_expression(text: str) -> Expression:
    named = _Paths(_parse(text)).named
    for path in _PLACEMENT:
        if path in named:
            raise ExpressionError(
                f"may not name {'.'.join(path)}: a pod's home must not depend on where or how it runs "
                "(order expressions and --where may)"
            )
    return compile_expression(text)


def _parse(text: str) -> Tree:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree: Tree = jmespath.compile(text).parsed
        for node in _walk(tree):
            if node["type"] == "function_expression":
                _check_call(node["value"], len(node["children"]))
    except JMESPathError as error:
        cause = str(error).splitlines()[0].rstrip(":").removesuffix(", for expression")
        raise ExpressionError(f'"{text}" is not valid JMESPath: {cause}') from None
    except RecursionError:
        raise ExpressionError("the expression is nested too deeply") from None
    return tree


def _check_call(name: str, given: int) -> None:
    if name not in _FUNCTIONS:
        raise ExpressionError(f"unknown JMESPath function {name}(){did_you_mean(name, _FUNCTIONS)}")
    signature = _FUNCTIONS[name]["signature"]
    variadic = signature[-1].get("variadic", False)
    if given < len(signature) or (given > len(signature) and not variadic):
        count = f"{'at least ' if variadic else ''}{len(signature)} argument{'s' if len(signature) > 1 else ''}"
        raise ExpressionError(f"{name}() takes {count}, not {given}")


def _walk(tree: Tree) -> Iterator[Tree]:
    yield tree
    for child in tree["children"]:
        if isinstance(child, dict):  # a slice's children are numbers
            yield from _walk(child)


class _Paths:
    """Follows an expression from the root of its input, as evaluation would, but with paths in place of values."""

    def __init__(self, tree: Tree) -> None:
        self.named: set[Path] = set()
        self.read: set[Path] = set()
        self._use(tree, {()})

    def _use(self, node: Tree, current: set[Path]) -> None:
        """The node's value is looked at, so all of it is needed."""
        self.read |= self._follow(node, current)

    def _follow(self, node: Tree, current: set[Path]) -> set[Path]:
        """Where the node's value lies in the input. A computed value lies nowhere, and uses what it is made of."""
        children = node["children"]
        match node["type"]:
            case "field":
                current = {(*path, node["value"]) for path in current}
                self.named |= current
                return current
            case "current" | "identity" | "index" | "slice":
                return current
            case "subexpression" | "index_expression" | "pipe" | "projection" | "flatten":
                for child in children:
                    current = self._step(child, current)
                return current
            case "filter_projection":
                elements = self._follow(children[0], current)
                self._use(children[2], elements)
                return self._step(children[1], elements)
            case "value_projection":
                self._use(children[0], current)
            case "or_expression" | "and_expression":
                either = self._follow(children[0], current) | self._follow(children[1], current)
                self.read |= either
                return either
            case "expref":  # it is applied to another argument, all of which is read
                pass
            case _:
                for child in children:
                    self._use(child, current)
        return set()

    def _step(self, node: Tree, current: set[Path]) -> set[Path]:
        """Even a value that is not looked into must be there: `a.[`1`]` is null without `a`."""
        reached = self._follow(node, current)
        if not reached:
            self.read |= {(*path, "") for path in current if path}
        return reached
