"""Label selectors, in their string form and in their structured form. One is parsed once and matched many times."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.objects import Labels, LabelSelector, SelectorRequirement

_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_SUBDOMAIN = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_INTEGER = re.compile(r"[+-]?0*[0-9]{1,19}")
_NAME_RULE = "at most 63 letters, digits, '-', '_' or '.', starting and ending with a letter or digit"

_CLAUSE_SEPARATOR = re.compile(r",(?![^()]*\))")
_CLAUSE = re.compile(
    r"""!\s*(?P<absent>[^\s!=<>(),]+)
      | (?P<key>[^\s!=<>(),]+)
        (?: \s*(?P<sign>==|!=|=|>|<)\s*(?P<value>\S*) | \s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\) )?""",
    re.VERBOSE,
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}

SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


class SelectorError(InvalidValueError):
    """A selector, a label key or a label value is one that the API server would reject."""


def check_label_key(key: str) -> None:
    prefix, slash, name = key.rpartition("/")
    if not _NAME.fullmatch(name) or (slash and not is_subdomain(prefix)):
        raise SelectorError(f'"{key}" is not a valid key: it is an optional DNS prefix and "/", then {_NAME_RULE}')


def check_label_value(value: str) -> None:
    if value and not _NAME.fullmatch(value):
        raise SelectorError(f'"{value}" is not a valid label value: {_NAME_RULE}')


def is_subdomain(text: str) -> bool:
    return len(text) <= 253 and bool(_SUBDOMAIN.fullmatch(text))


def _int64(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None


@dataclass(frozen=True, slots=True, order=True)
class Requirement:
    """One condition on one label. NotIn and DoesNotExist hold where the label is absent."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    @classmethod
    def of(cls, expression: SelectorRequirement) -> Self:
        return cls(expression["key"], expression["operator"], tuple(expression.get("values", ())))

    def checked(self) -> Self:
        """Returns this requirement, or raises SelectorError if the API server would reject it."""
        check_label_key(self.key)
        for value in self.values:
            check_label_value(value)
        if self.operator in ("In", "NotIn") and not self.values:
            raise SelectorError(f"{self.operator} needs at least one value")
        if self.operator in ("Exists", "DoesNotExist") and self.values:
            raise SelectorError(f"{self.operator} takes no values")
        if self.operator in ("Gt", "Lt") and (len(self.values) != 1 or _int64(self.values[0]) is None):
            raise SelectorError("> and < compare with one integer")
        return self

    def matches(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if len(self.values) == 1:
                number, bound = _int64(value or ""), _int64(self.values[0])
                if number is not None and bound is not None:
                    return number > bound if self.operator == "Gt" else number < bound
        return False

    def expression(self) -> SelectorRequirement:
        expression = SelectorRequirement(key=self.key, operator=self.operator)
        if self.values:
            expression["values"] = list(self.values)
        return expression

    def __str__(self) -> str:
        if not self.values:
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if len(self.values) > 1:
            return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"
        sign = {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}.get(self.operator, f" {self.operator} ")
        return f"{self.key}{sign}{self.values[0]}"


@dataclass(frozen=True, slots=True, eq=False)
class Selector:
    """A label selector, whose requirements must all hold. With no requirements it matches everything.

    Two are equal if they differ only in the order or the repetition of requirements and values.
    """

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parses the syntax of `kubectl -l`."""
        clauses = _CLAUSE_SEPARATOR.split(text) if text.strip() else []
        try:
            return cls(tuple(_parse_clause(clause.strip()).checked() for clause in clauses))
        except SelectorError as error:
            raise SelectorError(f'bad label selector "{text}": {error}') from None

    @classmethod
    def from_labels(cls, labels: Labels) -> Self:
        """Makes a selector of a plain map, such as a Service's selector or a pod's nodeSelector."""
        return cls(tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items())))

    @classmethod
    def from_structured(cls, selector: LabelSelector) -> Self:
        """Makes a selector of `matchLabels` and `matchExpressions`."""
        expressions = [Requirement.of(expression) for expression in selector.get("matchExpressions", ())]
        for requirement in expressions:
            if requirement.operator not in SET_OPERATORS:
                raise SelectorError(f'"{requirement.operator}" is not one of {", ".join(SET_OPERATORS)}')
        requirements = (*cls.from_labels(selector.get("matchLabels", {})).requirements, *expressions)
        return cls(tuple(requirement.checked() for requirement in requirements))

    def matches(self, labels: Labels) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 - twice as fast as all(), in the hottest loop
            if not requirement.matches(labels):
                return False
        return True

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))

    def __eq__(self, other: object) -> bool:
        return self._unordered() == other._unordered() if isinstance(other, Selector) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._unordered())

    def _unordered(self) -> frozenset[tuple[str, str, frozenset[str]]]:
        return frozenset((each.key, each.operator, frozenset(each.values)) for each in self.requirements)


EVERYTHING = Selector()


def _parse_clause(text: str) -> Requirement:
    clause = _CLAUSE.fullmatch(text)
    if not clause:
        raise SelectorError(f'"{text}" is none of key=value, key!=value, key in (a,b), key notin (a,b), key and !key')
    if clause["absent"]:
        return Requirement(clause["absent"], "DoesNotExist")
    if not (clause["sign"] or clause["word"]):
        return Requirement(clause["key"], "Exists")
    values: Iterable[str] = [clause["value"]] if clause["sign"] else map(str.strip, clause["values"].split(","))
    return Requirement(clause["key"], _OPERATORS[clause["sign"] or clause["word"]], tuple(sorted(set(values))))
