"""Compiles JMESPath expressions. It also checks their function calls, which the library does only on evaluation."""

import re
import warnings
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions, signature
from jmespath.visitor import TreeInterpreter

from kubectl_pool.core.unsure import PartlyKnown
from kubectl_pool.model.rules import Expression, ExpressionError
from kubectl_pool.rulefile.expressions.mistakes import mistakes
from kubectl_pool.rulefile.expressions.partly_known import PartlyKnownInterpreter
from kubectl_pool.rulefile.expressions.paths import Paths, Tree, walk
from kubectl_pool.text.wording import counted, did_you_mean

_FUNCTIONS: dict[str, Any] = Functions.FUNCTION_TABLE
_PLACEMENT = (("status",), ("spec", "nodeName"))

PLAIN_NUMBER = r"[ \t\r\n]*[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,2})?[ \t\r\n]*"
LONGEST_NUMBER = 100


class _MatcherFunctions(Functions):
    """Gives `to_number` a meaning that an admission policy can share. Python also reads "1_0", "nan" and "inf"."""

    @signature({"types": []})
    def _func_to_number(self, value: object) -> Any:
        is_odd = isinstance(value, str) and not (len(value) <= LONGEST_NUMBER and re.fullmatch(PLAIN_NUMBER, value))
        return None if is_odd else super()._func_to_number(value)  # type: ignore[misc]


_INTERPRETER = TreeInterpreter()
_MATCHER_OPTIONS = jmespath.Options(custom_functions=_MatcherFunctions())
_MATCHER_INTERPRETER = TreeInterpreter(_MATCHER_OPTIONS)
_PARTLY_KNOWN_INTERPRETER = PartlyKnownInterpreter(_MATCHER_OPTIONS)


def compile_expression(text: str) -> Expression:
    """Compiles an expression whose value will be used."""
    tree = _parse(text)
    return _compiled(text, tree, Paths(tree, as_condition=False))


def compile_condition(text: str) -> Expression:
    """Compiles an expression of which only the truth will be used, for which fewer fields need to be read."""
    tree = _parse(text)
    return _compiled(text, tree, Paths(tree, as_condition=True))


def _compiled(text: str, tree: Tree, paths: Paths, interpreter: TreeInterpreter = _INTERPRETER) -> Expression:
    def search(value: object) -> Any:
        try:
            if isinstance(value, PartlyKnown):
                return _PARTLY_KNOWN_INTERPRETER.holds(tree, value.value)
            return interpreter.visit(tree, value)
        except JMESPathTypeError as error:  # its own message quotes the value, which may be a secret
            expected = " or ".join(error.expected_types)
            raise ExpressionError(f"{error.function_name}() needs {expected}, but got {error.actual_type}") from None
        except (TypeError, ValueError, ArithmeticError, RecursionError) as error:
            raise ExpressionError(str(error)) from None

    return Expression(text, frozenset(paths.read), search, tree, tuple(mistakes(tree, paths)))


def compile_matcher_expression(text: str) -> Expression:
    """Compiles the `where` of a matcher, which may not name where or how a pod runs."""
    paths = Paths(tree := _parse(text), as_condition=True)
    for path in _PLACEMENT:
        if path in paths.named:
            raise ExpressionError(
                f"may not name {'.'.join(path)}: a pod's home must not depend on where or how it runs "
                "(order expressions and --where may)"
            )
    return _compiled(text, tree, paths, _MATCHER_INTERPRETER)


def _parse(text: str) -> Tree:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree: Tree = jmespath.compile(text).parsed
        for node in walk(tree):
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
    parameters = _FUNCTIONS[name]["signature"]
    variadic = parameters[-1].get("variadic", False)
    if given < len(parameters) or (given > len(parameters) and not variadic):
        count = f"{'at least ' if variadic else ''}{counted(len(parameters), 'argument')}"
        raise ExpressionError(f"{name}() takes {count}, not {given}")
