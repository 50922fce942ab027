import pytest

from tests.builders import node, pod, pool, rule, workload, write_documents
from tests.plugin import EXAMPLE
from tests.teams import team

HEADER = (
    "apiVersion: kubectl-pool/v1\nkind: RuleTest\nmetadata: {name: t}\nspec:\n  given: [../given.json]\n  expect:\n"
)


@pytest.fixture
def expect(plugin):
    """Writes one test, whose first expectation is on line 7."""
    pin = rule("PinPolicy", "p", pods=[{"home": "a"}], target={"pool": "a"})
    plugin.rules(pool("a", lendTo=[]), pool("b"), pin, team("x", {"cpu": 1}))
    given = [
        node("a1", {"pool": "a"}),
        workload("Deployment", "web", namespace="x", labels={"pool": "a"}),
        pod("own", "a1", labels={"pool": "a"}),
        pod("guest", "a1", labels={"pool": "b"}, priority=9),
    ]
    write_documents(plugin.folder / "given.json", given)

    def write(*expectations):
        (plugin.folder / "rules" / "tests.yaml").write_text(
            HEADER + "".join(f"    - {each}\n" for each in expectations)
        )

    return write


@pytest.mark.unforked
def test_the_example_rules_pass_their_tests(plugin):
    assert plugin.json("test", *EXAMPLE[:2]).by_name("passed") == {"homes-and-pins": True, "borrowers-give-way": True}


def test_each_kind_of_expectation_can_pass(plugin, expect):
    expect(
        "{object: deploy/web, namespace: x, home: a, team: x, pin: pool/a}",
        "{object: node/a1, pool: a}",
        "{object: pod/guest, standing: Trespassing, team: null, pin: null, share: null}",
        "order: [default/own, default/guest]",
    )
    assert plugin.json("test").items == [
        {"name": "t", "passed": True, "failures": [], "file": "rules/tests.yaml", "line": 1}
    ]


FAILURES = {
    "{object: deploy/web, home: b}": ("b", "a", 'a matcher of Pool "a" matches it first'),
    "{object: deploy/web, pin: null}": (None, "pool/a", 'by PinPolicy "p"'),
    "{object: deploy/web, team: null}": (None, "x", 'a matcher of Team "x"'),
    "{object: node/a1, pool: b}": ("b", "a", 'by the selector of Pool "a"'),
    "{object: pod/guest, standing: Borrowing}": ("Borrowing", "Trespassing", 'by the lendTo of Pool "a"'),
    "order: [default/guest, default/own]": (
        ["default/guest", "default/own"],
        ["default/own", "default/guest"],
        "own-pool",
    ),
}


@pytest.mark.parametrize("expectation", FAILURES)
def test_a_failure_gives_expected_got_and_the_rule_that_decided(plugin, expect, expectation):
    expect(expectation)
    expected, got, why = FAILURES[expectation]
    [[failure]] = plugin.json("test", code=1).column("failures")
    assert (failure["expected"], failure["got"], failure["line"]) == (expected, got, 7)
    assert why in failure["message"] and f"(rules/rules.json:{failure['ruleLine']})" in failure["message"]
    assert failure["message"] in plugin("test", code=1).out
    assert plugin("test", "-o", "github", code=1).out.startswith("::error file=rules/tests.yaml,line=7,")


def test_an_object_that_is_not_given_fails_even_where_none_is_expected(plugin, expect):
    expect("{object: deploy/wbe, home: null}")
    assert "did you mean web?" in plugin("test", code=1).out


def test_tests_that_cannot_run_are_errors_which_other_commands_skip(plugin, expect):
    assert "there is no RuleTest" in plugin("test", code=2).err
    expect("{object: deploy/web}")
    assert "tests.yaml:7" in plugin("test", code=2).err
    plugin("enforce")
    expect("{object: deploy/web, home: a}")
    (plugin.folder / "given.json").unlink()
    assert "spec.given" in plugin("test", code=2).err
