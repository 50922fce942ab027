"""Works out which fields of its input a JMESPath expression names, and which of them its result depends on."""

from collections.abc import Iterator
from typing import Any

from kubectl_pool.core.fields import FieldPath
from kubectl_pool.core.pods.state import LARGE_POD_LISTS

Tree = Any
"""A node of jmespath's syntax tree."""

_PROJECTIONS = ("projection", "filter_projection")


def walk(tree: Tree) -> Iterator[Tree]:
    yield tree
    for child in tree["children"]:
        if isinstance(child, dict):  # a slice's children are numbers
            yield from walk(child)


class Paths:
    """Walks an expression as evaluation would, but carries the paths of fields in place of their values."""

    def __init__(self, tree: Tree, *, as_condition: bool) -> None:
        self.named: set[FieldPath] = set()
        self.read: set[FieldPath] = set()
        """The fields that the result depends on. A path that ends in "" needs only that its parent exists."""
        self.compared: list[tuple[Tree, set[FieldPath]]] = []
        """Each comparison in the expression, with the paths of its operands."""
        (self._test if as_condition else self._use)(tree, {()})

    def _use(self, node: Tree, current: set[FieldPath]) -> set[FieldPath]:
        """Notes that the whole value of the node is needed, and returns its paths."""
        reached = self._follow(node, current)
        self.read |= reached
        return reached

    def _test(self, node: Tree, current: set[FieldPath]) -> None:
        """Notes what is needed when only the truth of the node matters."""
        if node["type"] in ("or_expression", "and_expression", "not_expression"):
            for child in node["children"]:
                self._test(child, current)
        else:
            self._count(node, current)

    def _count(self, node: Tree, current: set[FieldPath]) -> None:
        """Notes what is needed when only the size of the node's value matters. A list's elements then do not."""
        last = node
        while last["type"] == "pipe":
            last = last["children"][-1]
        reached = self._follow(node, current)
        only_fields = all(each["type"] in ("field", "subexpression") for each in walk(node))
        if last["type"] in _PROJECTIONS or (only_fields and reached <= LARGE_POD_LISTS):
            self._need_presence(reached)
        else:
            self.read |= reached

    def _follow(self, node: Tree, current: set[FieldPath]) -> set[FieldPath]:
        """Returns the paths in the input at which the node's value lies. A computed value has none."""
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
                self._test(children[2], elements)
                return self._step(children[1], elements)
            case "or_expression" | "and_expression":
                return self._use(children[0], current) | self._use(children[1], current)
            case "comparator":
                self.compared.append((node, self._use(children[0], current) | self._use(children[1], current)))
            case "not_expression":
                self._test(children[0], current)
            case "function_expression" if node["value"] == "length":
                self._count(children[0], current)
            case "value_projection":
                self._use(children[0], current)
            case "expref":  # it is applied to another argument, all of which is read
                pass
            case _:
                for child in children:
                    self._use(child, current)
        return set()

    def _step(self, node: Tree, current: set[FieldPath]) -> set[FieldPath]:
        """Follows one step of a chain.

        A value that the step ignores must still exist: `a.[`1`]` is null without `a`.
        """
        reached = self._follow(node, current)
        if not reached:
            self._need_presence(current)
        return reached

    def _need_presence(self, paths: set[FieldPath]) -> None:
        self.read |= {(*path, "") for path in paths if path}
