"""Every example in the docs works, and shows the output that it claims."""

import doctest
import re
import shlex

import pytest
import yaml

from kubectl_pool import core
from kubectl_pool.engine.reports.findings.lint import lint
from kubectl_pool.rulefile.loading import load_rules
from tests.documentation import PAGES, blocks
from tests.plugin import ROOT


@pytest.mark.parametrize("block", blocks("yaml"), ids=lambda block: re.search(r"name: ([\w -]+)", block)[1])
def test_yaml_examples_load(tmp_path, block):
    documents = list(yaml.safe_load_all(block))
    assert all(isinstance(document, dict) for document in documents)
    if documents[0].get("apiVersion") == "kubectl-pool/v1":
        (tmp_path / "rules.yaml").write_text(block)
        assert list(lint(load_rules([str(tmp_path)]))) == []


@pytest.mark.unforked
@pytest.mark.parametrize(
    "session", [each for block in blocks("console") for each in block.split("$ kubectl pool ")[1:]]
)
def test_sessions_show_real_output(plugin, session):
    command, _, output = session.partition("\n")
    plugin.folder = ROOT
    assert plugin(*shlex.split(command)).out == output


def test_the_library_page_runs_and_lists_every_export():
    page = ROOT / "docs" / "library.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert (failed, attempted > 0) == (0, True)
    assert [name for name in core.__all__ if f"`{name}" not in page.read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
