"""Evaluates JMESPath on an object with unsure parts. The result is unsure only if those parts could change it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import product, takewhile
from typing import Any

from jmespath.visitor import TreeInterpreter

from kubectl_pool.core.unknown import UNKNOWN, Answer, all_of, any_of
from kubectl_pool.core.unsure import OpenMap, Unsure, UnsureItems, doubts_in
from kubectl_pool.rulefile.expressions.paths import Tree

_STEPS_INTO_A_VALUE = ("field", "index", "slice", "multi_select_list", "multi_select_dict")


class PartlyKnownInterpreter(TreeInterpreter):
    """Handles the unsure values, and leaves all others to the library."""

    def holds(self, tree: Tree, value: object) -> bool | Unsure:
        result = self.visit(tree, value)
        return _decided(_is_true(result), result)

    def visit(self, node: Tree, value: Any) -> Any:
        if isinstance(value, Unsure) and node["type"] in _STEPS_INTO_A_VALUE:
            return _unsure(value)
        return super().visit(node, value)

    def visit_index(self, node: Tree, value: Any) -> Any:
        if isinstance(value, list):
            in_place = sum(1 for _ in takewhile(lambda item: not isinstance(item, UnsureItems), value))
            if in_place < len(value) and not 0 <= node["value"] < in_place:
                return _unsure(value[in_place])
        return super().visit_index(node, value)

    def visit_slice(self, node: Tree, value: Any) -> Any:
        return _unsure(value) if any(doubts_in(value)) else super().visit_slice(node, value)

    def visit_value_projection(self, node: Tree, value: Any) -> Any:
        base = self.visit(node["children"][0], value)
        return _unsure(base) if any(doubts_in(base)) else super().visit_value_projection(node, value)

    def visit_flatten(self, node: Tree, value: Any) -> Any:
        return _for_each(self.visit(node["children"][0], value), _flattened)

    def visit_projection(self, node: Tree, value: Any) -> Any:
        base, step, *tests = node["children"]

        def projected(item: Any) -> list[Any]:
            passed = self.visit(tests[0], item) if tests else True
            if _is_true(passed) is False:
                return []
            result = self.visit(step, item)
            is_kept = all_of([_is_true(passed), _is_present(result)])
            if is_kept is UNKNOWN:
                return [UnsureItems(_unsure(passed, result).why, result, most=1)]
            return [result] if is_kept else []

        return _for_each(self.visit(base, value), projected)

    visit_filter_projection = visit_projection

    def visit_not_expression(self, node: Tree, value: Any) -> Any:
        operand = self.visit(node["children"][0], value)
        return _decided(_negated(_is_true(operand)), operand)

    def visit_or_expression(self, node: Tree, value: Any) -> Any:
        if (is_true := _is_true(left := self.visit(node["children"][0], value))) is True:
            return left
        right = self.visit(node["children"][1], value)
        if is_true is False:
            return right
        if right == [] and isinstance(left, list):
            return left
        return replace(_unsure(left), is_true=any_of([is_true, _is_true(right)]))

    def visit_and_expression(self, node: Tree, value: Any) -> Any:
        if (is_true := _is_true(left := self.visit(node["children"][0], value))) is False:
            return left
        right = self.visit(node["children"][1], value)
        return right if is_true is True else replace(_unsure(left), is_true=all_of([is_true, _is_true(right)]))

    def visit_comparator(self, node: Tree, value: Any) -> Any:
        left, right = (self.visit(child, value) for child in node["children"])
        compare = super().visit_comparator
        if not any(doubts_in([left, right])):
            return compare(_with_operands(node, left, right), None)
        if node["value"] in ("eq", "ne"):
            are_equal = _are_equal(left, right)
            return _decided(are_equal if node["value"] == "eq" else _negated(are_equal), left, right)
        if left is None or right is None:
            return None
        results = {compare(_with_operands(node, *pair), None) for pair in product(_ends(left), _ends(right))}
        return results.pop() if len(results) == 1 else _unsure(left, right)

    def visit_function_expression(self, node: Tree, value: Any) -> Any:
        arguments = [self.visit(child, value) for child in node["children"]]
        if not any(doubts_in(arguments)):
            return super().visit_function_expression(_with_operands(node, *arguments), None)
        match node["value"], *arguments:
            case "length", list(items):
                return _length(items)
            case "contains", list(items), wanted:
                return _decided(any_of(_has(item, wanted) for item in items), items, wanted)
            case "starts_with", Unsure(prefix=prefix), str(start) if prefix and not (
                start.startswith(prefix) and start != prefix
            ):
                return prefix.startswith(start)
            case "contains", Unsure(prefix=prefix), str(part) if prefix and part in prefix:
                return True
        return _unsure(*arguments)


def _unsure(*causes: object) -> Unsure:
    """Returns a value of which nothing is known, for the first reason that is found in the causes."""
    return Unsure(next(doubts_in(list(causes))))


def _decided(answer: Answer, *causes: object) -> bool | Unsure:
    return _unsure(*causes) if answer is UNKNOWN else answer


def _negated(answer: Answer) -> Answer:
    return answer if answer is UNKNOWN else not answer


def _with_operands(node: Tree, *operands: object) -> Tree:
    return node | {"children": [{"type": "literal", "value": each} for each in operands]}


def _is_true(value: object) -> Answer:
    match value:
        case Unsure():
            return value.is_true
        case list():
            return any_of(map(_is_in_its_list, value))
        case dict():
            return any_of([*map(_is_present, value.values()), isinstance(value, OpenMap) and UNKNOWN])
    return value is not None and value is not False and value != ""


def _is_present(value: object) -> Answer:
    """The server leaves out a list or a map that is empty, so one that has only unsure parts may be null."""
    if not any(doubts_in(value)):
        return value is not None
    return True if _is_true(value) is True else UNKNOWN


def _is_in_its_list(item: object) -> Answer:
    if not isinstance(item, UnsureItems) or item.least:
        return True
    return UNKNOWN if item.most else False


def _are_equal(left: object, right: object) -> Answer:
    for one, other in ((left, right), (right, left)):
        if other is None:
            return _negated(_is_present(one))
        if isinstance(one, Unsure) and not any(doubts_in(other)):
            return UNKNOWN if one.may_equal(other) else False
    return UNKNOWN if any(doubts_in([left, right])) else left == right


def _has(item: object, wanted: object) -> Answer:
    return all_of([_is_in_its_list(item), _are_equal(item.value if isinstance(item, UnsureItems) else item, wanted)])


def _ends(value: object) -> Iterable[float]:
    """Returns the least and the most that a number can be, or nothing if the value may be no number."""
    if isinstance(value, Unsure):
        return value.bounds or ()
    return [value] if isinstance(value, int | float) else ()


def _length(items: list[Any]) -> float | Unsure:
    unsure = [item for item in items if isinstance(item, UnsureItems)]
    least = len(items) + sum(each.least - 1 for each in unsure)
    most = len(items) + sum(each.most - 1 for each in unsure)
    why = next((each.why for each in unsure if each.least < each.most), None)
    return Unsure(why, True, bounds=(least, most)) if why else least


def _flattened(item: object) -> list[Any]:
    if isinstance(item, Unsure) and not item.prefix:  # it may be a list, of any length
        return [UnsureItems(item.why, _unsure(item))]
    return item if isinstance(item, list) else [item]


def _for_each(items: object, replacements: Callable[[Any], list[Any]]) -> Any:
    """Returns the list with each item replaced by any number of others, or None if it is no list."""
    if not isinstance(items, list):
        return _unsure(items) if isinstance(items, Unsure) else None
    results = []
    for item in items:
        if not isinstance(item, UnsureItems):
            results += replacements(item)
            continue
        # Where no item is left, the doubt stays on record, since the list itself may be absent.
        for new in (replacements(item.value) if item.most else []) or [UnsureItems(item.why, None, most=0)]:
            each = new if isinstance(new, UnsureItems) else UnsureItems(item.why, new, 1, 1)
            results.append(replace(each, least=each.least * item.least, most=each.most and each.most * item.most))
    return results
