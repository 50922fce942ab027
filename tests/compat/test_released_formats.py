"""What a release stored opens in every later one. Each folder holds one version's files, and is never edited."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("v*")), ids=lambda path: path.name)


def test_its_rules_and_snapshot_give_the_same_results(plugin, folder):
    for command, expected in json.loads((folder / "expected.json").read_text()).items():
        result = plugin.json(*command.split(), "--rules", folder / "rules", "--snapshot", folder / "snapshot.jsonl")
        assert [{field: item[field] for field in expected[0]} for item in result.items] == expected


def test_its_pins_are_still_recognised_and_undone_exactly(plugin, folder):
    pinned = ("-f", folder / "pinned.yaml")
    cluster = ("--rules", folder / "rules", "--snapshot", folder / "snapshot.jsonl")
    assert plugin.json("pin", *pinned, *cluster).column("outcome") == ["Unchanged"] * 2
    assert plugin("unpin", *pinned).out == (folder / "unpinned.yaml").read_text()


@pytest.mark.parametrize("kind", ["Team", "WorkloadKind", "RuleTest"])
def test_unrelated_documents_beside_its_rules_are_still_skipped(plugin, folder, kind):
    rules = shutil.copytree(folder / "rules", plugin.folder / "rules")
    (rules / "other.yaml").write_text(f"kind: {kind}\nname: ml\n---\napiVersion: v1\nkind: {kind}\nspec: {{a: b}}\n")
    assert "InvalidRule" not in plugin.json("validate").column("code")


def test_its_pins_are_not_rewritten(plugin, folder):
    cluster = ("--rules", folder / "rules", "--snapshot", folder / "snapshot.jsonl")
    assert plugin("pin", "-f", folder / "pinned.yaml", *cluster).out == (folder / "pinned.yaml").read_text()
    found = plugin.json("check", *cluster, "--snapshot", folder / "pinned.yaml", code=None).items
    pinned = {each["metadata"]["name"] for each in yaml.safe_load_all((folder / "pinned.yaml").read_text())}
    assert [each for each in found if each["name"] in pinned and each["code"] in ("PinStale", "PinMissing")] == []
