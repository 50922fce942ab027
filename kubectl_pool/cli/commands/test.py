"""The command `test`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import REVIEW_OUTPUT
from kubectl_pool.cli.flags.selection import RULES
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say
from kubectl_pool.core.errors import NotFoundError
from kubectl_pool.operations.rule_tests import run_rule_tests
from kubectl_pool.output.rule_tests import RULE_TESTS, failures_text, rule_tests_summary
from kubectl_pool.rulefile.loading import load_rule_tests


@pool_command(click.argument("paths", nargs=-1, metavar="[PATH]..."), REVIEW_OUTPUT, RULES)
def command(run: Invocation, paths: tuple[str, ...]) -> int:
    """Run the tests of the rules, with no cluster. Exits 1 if any fails.

    The tests are the RuleTest documents in these files or folders, or by default those among the rules.

    \b
    Examples:
      kubectl pool test
      kubectl pool test tests/gpu.yaml --rules rules -o github
    """
    rules = run.rules_from_files("test")
    if "-" in run.rule_files.paths and (not paths or "-" in paths):
        raise click.UsageError("with the rules on standard input, name the files that have the tests")
    if not (tests := load_rule_tests(paths or run.rule_files.paths)):
        raise NotFoundError(
            f"there is no RuleTest in {', '.join(paths or run.rule_files.paths)}"
            + ("" if paths else "; if the tests are elsewhere, name their path")
        )
    report = run_rule_tests(rules, tests)
    run.show(RULE_TESTS, report)
    if run.style.is_table:
        for line in () if run.style.headers else failures_text(report).splitlines():
            say(line)
        say(rule_tests_summary(report))
    return int(not all(item.passed for item in report.items))
