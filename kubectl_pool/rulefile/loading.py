"""Loads the rule files behind some paths into one RuleSet. The order of the files and documents does not matter."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml.nodes import Node

from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.workloads.template_search import WorkloadKindRule, WorkloadKinds
from kubectl_pool.files.finding import File, read_files
from kubectl_pool.files.git import files_at
from kubectl_pool.files.lists import open_lists
from kubectl_pool.model.reports import API_VERSION
from kubectl_pool.model.rule_tests import RuleTest
from kubectl_pool.model.rules import Location, PinPolicy, PodOrder, Pool, RuleSet, Team, by_precedence
from kubectl_pool.rulefile.format import DOCUMENTS
from kubectl_pool.rulefile.parsing import MAX_BYTES, child, line_of, parse, plain_child, text_at
from kubectl_pool.rulefile.problems import Problem, RulesError
from kubectl_pool.rulefile.shapes import Place
from kubectl_pool.text.wording import did_you_mean

VARIABLE = "KUBECTL_POOL_RULES"
_FOLDER = "./rules"
_GROUP = API_VERSION.partition("/")[0]
_TELLING_FIELDS = {"Team": "pods", "WorkloadKind": "pods", "RuleTest": "expect"}
"""Documents that are not rules may have these kinds too. If the group in its apiVersion is missing or misspelt, such a
document is taken for a rule only if its spec has this field."""


@dataclass(frozen=True)
class FoundRules:
    """The rules that a command will use, and where they were found."""

    rules: RuleSet | None
    """It is None if there are no rule files."""
    paths: Sequence[str] = ()
    is_from_variable: bool = False

    def __str__(self) -> str:
        if not self.rules:
            return "pools guessed from node labels"
        return f"the rules in {', '.join(self.paths)}" + (f" (from ${VARIABLE})" if self.is_from_variable else "")


def find_rules(paths: Sequence[str]) -> FoundRules:
    """Loads the rules from the given paths, or else from the environment variable, or else from ./rules."""
    if paths:
        return FoundRules(load_rules(paths), paths)
    if paths := [path for path in os.environ.get(VARIABLE, "").split(os.pathsep) if path]:
        return FoundRules(load_rules(paths), paths, is_from_variable=True)
    loader = _Loader()
    if Path(_FOLDER).is_dir() and loader.add_path(_FOLDER):
        return FoundRules(loader.rule_set(), [_FOLDER])
    return FoundRules(None)


def read_rule_files(path: str) -> Iterator[File]:
    return read_files(path, lambda _, stream: stream.read(MAX_BYTES + 1))


def load_rules(paths: Sequence[str], read: Callable[[str], Iterator[File]] = read_rule_files) -> RuleSet:
    """Loads the rules behind the paths. Raises RulesError, which has all their problems at once."""
    return _loaded(paths, _Loader(read)).rule_set()


def load_rule_tests(paths: Sequence[str]) -> list[RuleTest]:
    """Loads the RuleTest documents behind the paths, which everything else skips. Raises RulesError."""
    return sorted(_loaded(paths, _Loader(tests=True)).documents(), key=lambda test: test.location)


class OldRules(NamedTuple):
    """The rules that a change starts from."""

    rules: RuleSet
    problems: Sequence[Problem]
    """What was invalid in them."""
    unusable: Collection[tuple[str, str]] = ()
    """The kind and name of each rule that can't be evaluated. `policy` has the new rule in its place, if any."""


def load_old_rules(paths: Sequence[str], ref: str | None, new: RuleSet) -> OldRules:
    """Loads rules from the paths or, given a git commit, from those paths in that. There they need not exist yet."""
    loader = _Loader(partial(files_at, ref)) if ref else _Loader()
    for path in paths:
        if not loader.add_path(path) and not ref:
            raise RulesError([_holds_no_rules(path)])
    malformed = {(problem.kind, problem.name) for problem in loader.problems}
    try:
        return OldRules(loader.rule_set(), ())
    except RulesError as error:
        rules, unusable = loader.rules_mended_from(new, malformed)
        return OldRules(rules, error.problems, unusable)


def _loaded(paths: Sequence[str], loader: "_Loader") -> "_Loader":
    for path in dict.fromkeys(paths):
        if not loader.add_path(path):
            loader.problems.append(_holds_no_rules(path))
    return loader


def _holds_no_rules(path: str) -> Problem:
    return Problem(Location("<stdin>" if path == "-" else path), f"holds no document with apiVersion {API_VERSION}")


class _Loader:
    def __init__(self, read: Callable[[str], Iterator[File]] = read_rule_files, *, tests: bool = False) -> None:
        """With `tests` it loads only RuleTest documents, and otherwise all but those."""
        self._read = read
        self._is_for_tests = tests
        self.problems: list[Problem] = []
        self._references: list[tuple[Place, str, str]] = []
        self._declared: dict[str, dict[str, Location]] = {kind: {} for kind in DOCUMENTS}
        self._documents: dict[tuple[str, str], Any] = {}
        self._holds_rules: dict[str, bool] = {}
        self._workload_kinds: dict[GroupKind, Location] = {}
        self._all_parsed = True

    def add_path(self, path: str) -> bool:
        """Loads the files behind a path, and returns whether they hold rules. One that can't be parsed may."""
        files = list(self._read(path))
        for file in files:
            if file.identity not in self._holds_rules:
                self._holds_rules[file.identity] = self._add_file(file)
        return any(self._holds_rules[file.identity] for file in files)

    def documents(self) -> list[Any]:
        """Returns what has been loaded. Raises RulesError."""
        for at, kind, name in self._references if self._all_parsed else ():
            if name not in self._declared[kind]:
                at.report(f'{at.path}: there is no {kind} "{name}"{did_you_mean(name, self._declared[kind])}')
        if self.problems:
            raise RulesError(self.problems)
        return list(self._documents.values())

    def rule_set(self) -> RuleSet:
        return _policy_of(self.documents())

    def rules_mended_from(self, new: RuleSet, malformed: set[tuple[str, str]]) -> tuple[RuleSet, set[tuple[str, str]]]:
        """Returns the rules that can be evaluated, with the new rule in place of each other, and names those others."""
        named: list[Pool | PodOrder | PinPolicy | Team] = [
            *new.pools.values(),
            *new.orders.values(),
            *new.pins,
            *new.teams.values(),
        ]
        newer = {(type(rule).__name__, rule.name): rule for rule in named}
        usable = {key: document for key, document in self._documents.items() if key not in malformed}
        unusable = {key for key in malformed if key[0] in DOCUMENTS and key[1]}
        if unusable != malformed:  # any new rule may be among what did not load
            unusable |= newer.keys() - usable.keys()
        while True:
            documents = usable | {key: newer[key] for key in unusable if key in newer}
            lacking = {key: _needed_by(each) - documents.keys() for key, each in documents.items()}
            if not (stranded := {key for key, needed in lacking.items() if needed}):
                return _policy_of([*new.kinds.declared.values(), *documents.values()]), unusable
            # A new rule brings along the new ones that it needs, and an old one gives way to its new version.
            unusable |= stranded.union(*(lacking[key] for key in stranded if key not in usable))
            usable = {key: document for key, document in usable.items() if key not in stranded}

    def _add_file(self, file: File) -> bool:
        try:
            documents = [document for node in parse(file.name, file.content) for document in _our_documents(node)]
        except RulesError as error:
            self.problems += error.problems
            self._all_parsed = False  # what it declares is unknown, so no reference can be called dangling
            return True
        for document in documents:
            self._add_document(document, Location(file.name, line_of(document)))
        return bool(documents)

    def _add_document(self, node: Node, location: Location) -> None:
        kind, name = text_at(node, "kind"), text_at(child(node, "metadata"), "name")
        if kind in DOCUMENTS and (kind == "RuleTest") != self._is_for_tests:
            return
        at = Place(location, location, kind, name, self.problems, self._references)
        if (version := text_at(node, "apiVersion")) != API_VERSION:
            wrong = f'unknown apiVersion "{version}"' if version else "missing field apiVersion"
            at.step("", child(node, "apiVersion") or node).report(f"{wrong} (did you mean {API_VERSION}?)")
        if kind not in DOCUMENTS:
            wrong = f'unknown kind "{kind}"' if kind else "missing field kind"
            hint = did_you_mean(kind, DOCUMENTS) or f" (known: {', '.join(DOCUMENTS)})"
            at.step("", child(node, "kind") or node).report(wrong + hint)
            return
        if name and name in self._declared[kind]:
            at.report(f"duplicate name (also at {self._declared[kind][name]})")
        self._declared[kind].setdefault(name, location)
        document = self._documents[kind, name] = DOCUMENTS[kind].read(node, at)
        if isinstance(document, WorkloadKindRule):
            if document.kind in self._workload_kinds:
                at.report(f"{document.kind} is declared twice (also at {self._workload_kinds[document.kind]})")
            self._workload_kinds.setdefault(document.kind, location)


def _policy_of(documents: Sequence[object]) -> RuleSet:
    return RuleSet(
        by_precedence([pool for pool in documents if isinstance(pool, Pool)]),
        {order.name: order for order in documents if isinstance(order, PodOrder)},
        tuple(sorted((pin for pin in documents if isinstance(pin, PinPolicy)), key=lambda pin: pin.name)),
        WorkloadKinds(each for each in documents if isinstance(each, WorkloadKindRule)),
        teams=by_precedence([team for team in documents if isinstance(team, Team)]),
    )


def _needed_by(rule: object) -> set[tuple[str, str]]:
    """Returns the kind and name of each rule without which this one can't be evaluated."""
    if isinstance(rule, Pool):
        return {("PodOrder", name) for name in (rule.order, rule.queue.order if rule.queue else None) if name}
    if not isinstance(rule, PinPolicy | Team):
        return set()
    pools = [*(each.home for each in rule.pods), *(rule.shares if isinstance(rule, Team) else [rule.pin.pool])]
    return {("Pool", name) for name in pools if name}


def _our_documents(document: Node) -> Iterator[Node]:
    """Yields the rules in a document, and what was probably meant to be a rule.

    Skipping a rule over a typo in its group would silently change the policy.
    """
    for entry in open_lists(document, plain_child):
        group = entry.api_version.partition("/")[0]
        may_be_misspelt = "/" not in entry.api_version or _resembles_our_group(group.lower())
        if entry.kind in _TELLING_FIELDS and not child(child(entry.value, "spec"), _TELLING_FIELDS[entry.kind]):
            may_be_misspelt = False
        if not entry.is_list and (group == _GROUP or (entry.kind in DOCUMENTS and may_be_misspelt)):
            yield entry.value


def _resembles_our_group(group: str) -> bool:
    """Whether the group is probably a misspelling of ours. The group of a custom resource always has a dot."""
    return "." not in group or _GROUP in group or SequenceMatcher(None, group, _GROUP).ratio() > 0.75
