"""The command `test`."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.pools.ranking import want_for_order
from kubectl_pool.engine.reports.rule_tests import RuleTester
from kubectl_pool.files.errors import FileFormatError, FileReadError
from kubectl_pool.files.finding import files_under
from kubectl_pool.model.messages import Message
from kubectl_pool.model.reports import Report
from kubectl_pool.model.rule_tests import ExpectedFields, RuleTest, RuleTestItem
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.model.snapshot import Unreadable
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.review import read_for_review
from kubectl_pool.rulefile.problems import Problem, RulesError


def run_rule_tests(rules: RuleSet, tests: Sequence[RuleTest]) -> Report[RuleTestItem]:
    """Raises RulesError if a test's given files can't be read. Adjacent tests with the same files read them once."""
    items: list[RuleTestItem] = []
    warnings: dict[str, Message] = {}
    left_out: set[Unreadable] = set()
    for paths, same in groupby(tests, lambda test: [Path(test.location.file).parent / path for path in test.given]):
        group = list(same)
        try:
            view = _read(rules, paths, group)
        except (FileReadError, FileFormatError) as error:
            raise RulesError([Problem(group[0].location, f"spec.given: {error}", "RuleTest", group[0].name)]) from None
        items += map(RuleTester(view).item, group)
        warnings |= {message.text: message for message in view.warnings.messages()}
        left_out |= {each.left_out for each in view.snapshot.listings.values() if each.left_out}
    return Report(items, sorted(left_out), list(warnings.values()))


def _read(rules: RuleSet, paths: Sequence[Path], tests: Sequence[RuleTest]) -> ClusterView:
    files = (file for path in paths for file in (files_under(path, set()) if path.is_dir() else [path]))
    cluster = SavedCluster([str(file) if str(file) != "-" else "./-" for file in files], "", is_whole=True)
    reader = SnapshotReader(cluster, None)
    reader.want(kinds.POD, DECLARED)
    want_for_order(reader, rules.pool_order_keys())
    for expected in (each for test in tests for each in test.expect if isinstance(each, ExpectedFields)):
        if kind := reader.resolve(expected.object.type):
            reader.want(kind, DECLARED)
    return ClusterView(rules, read_for_review(reader, [rules], for_pins=True))
