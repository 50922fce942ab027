import shutil
import subprocess

import pytest

from tests.builders import node, pod, pool, rule, write_documents
from tests.plugin import EXAMPLE, ROOT

SAVED = EXAMPLE[2:]


@pytest.fixture
def edit(tmp_path):
    shutil.copytree(ROOT / "rules", tmp_path / "rules")

    def replace(file, old, new):
        path = tmp_path / "rules" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return replace


def changes(plugin, *flags):
    result = plugin.json("diff", *(flags or ("--against", ROOT / "rules")), *SAVED, code=1)
    return {(item["name"], item["field"]): (item["before"], item["after"]) for item in result.items}


def test_layout_and_comments_are_no_difference(plugin, edit):
    edit("pools.yaml", "[ml-*]", "[ 'ml-*' ]  # a comment")
    assert plugin.json("diff", "--against", ROOT / "rules", *SAVED).items == []


def test_an_edit_that_changes_nothing_in_the_cluster_is_still_shown(plugin, edit):
    edit("pools.yaml", "[ml-*]", "[ml-speech, ml-vision]")
    edit("pins.yaml", "name: trainers", "name: renamed")
    found = changes(plugin)
    assert set(found) == {("gpu", "pods"), ("renamed", "exists"), ("trainers", "exists")}
    assert found["gpu", "pods"] == (["namespaces ml-*"], ["namespaces ml-speech,ml-vision"])


def test_closing_a_pool_shows_which_waiting_pods_lose_it(plugin):
    write_documents(plugin.folder / "old.json", [pool("a"), pool("b")])
    plugin.rules(pool("a", lendTo=[]), pool("b"))
    waiting = [
        pod(name, labels={"pool": "b"}, requests={"cpu": cpu}) for name, cpu in (("large", "16"), ("small", "1"))
    ]
    saved = plugin.saved(node("a1", {"pool": "a"}, {"cpu": "64"}), node("b1", {"pool": "b"}), *waiting)
    items = plugin.json("diff", "--against=old.json", *saved, code=1).items
    assert [(item["name"], item["field"], item["before"], item["after"]) for item in items] == [
        ("a", "lendTo", None, []),
        ("large", "openPools", ["a"], []),
        ("small", "openPools", ["a", "b"], ["b"]),
    ]
    assert "leaves no pool open to 1 waiting pod." in plugin("diff", "--against=old.json", *saved, code=1).out


@pytest.mark.parametrize("old", ["lendTo: [nowhere]", "lendTo: [", "lendTo: 3"])
def test_the_change_that_repairs_invalid_rules_can_be_reviewed(plugin, edit, tmp_path, old):
    edit("pools.yaml", "lendTo: [batch]", old)
    flags = "--against", tmp_path / "rules", "--rules", ROOT / "rules"
    assert (False, True) in [value for (_, field), value in changes(plugin, *flags).items() if field == "valid"]
    plugin("diff", "--against", ROOT / "rules", *SAVED, code=2)


def test_a_repair_does_not_hide_what_it_changes(plugin):
    gone = rule("PinPolicy", "gone", pods=[{"home": "c"}], target={"pool": "c"})
    write_documents(
        plugin.folder / "old.json", [pool("a", lendTo=["b", "typo"]), pool("b", reclaim=3), pool("c", x=1), gone]
    )
    plugin.rules(pool("a", lendTo=[]), pool("b"))
    saved = plugin.saved(node("a1", {"pool": "a"}), pod("p", "a1", labels={"pool": "b"}))
    items = plugin.json("diff", "--against=old.json", *saved, code=1).items
    found = {(item["name"], item["field"]): (item["before"], item["after"]) for item in items}
    assert (found["a", "lendTo"], found["p", "standing"]) == ((["b", "typo"], []), ("Borrowing", "Trespassing"))
    assert found["c", "exists"] == found["gone", "exists"] == (True, False)
    assert found["b", "reclaim"] == (None, "Borrowers")


def test_rules_differ_even_if_their_texts_could_be_confused(plugin):
    write_documents(plugin.folder / "old.json", [pool("a", pods=[{"annotations": {"a": "b,c=d"}}])])
    plugin.rules(pool("a", pods=[{"annotations": {"a": "b", "c": "d"}}]))
    assert plugin.json("diff", "--against=old.json", *plugin.saved(node("n"), pod("p")), code=1).column("field") == [
        "pods"
    ]


def test_a_node_that_changes_pool_takes_capacity_and_standings_along_and_restarts_a_pin(plugin, edit):
    edit("pools.yaml", "{node-group: batch}", "{topology.kubernetes.io/zone: a}")
    found = changes(plugin)
    assert found["general-1", "pool"] == ("general", "batch")
    assert (found["batch", "allocatable.cpu"], found["general", "nodes"]) == ((32, 48), (2, 1))
    assert found["web-7b8d4-c4jwl", "standing"] == ("Own", "Trespassing")
    assert "topology.kubernetes.io/zone!=a" in found["web", "pin"][1]
    text = plugin("diff", "--against", ROOT / "rules", *SAVED, code=1).out
    assert text.startswith("This:\n  - edits 1 rule\n  - changes the pool of 1 node\n")
    assert "restarts 2 pods" in text.partition("\n\n")[0]


def test_homes_pins_and_the_eviction_line(plugin, edit):
    edit("pools.yaml", "[ml-*]", "[ml-speech]")
    edit("teams.yaml", "50%}\n      limit", "25%}\n      limit")
    edit("orders.yaml", "- builtin: Priority", "- {builtin: Priority, direction: Ascending}")
    edit("pins.yaml", "{pool: general}", "{pool: batch}")
    found = changes(plugin)
    assert (found["trainer-0", "home"], found["trainer-0", "standing"]) == (("gpu", None), ("Own", "Unclaimed"))
    assert found["gpu", "firstToEvict"] == ("analytics/render-84c9b-h7m2d", "ml-vision/trainer-1")
    assert (found["trainer", "pin"], found["web", "pin"]) == (("pool/gpu", None), ("pool/general", "pool/batch"))
    flags = ("diff", "--against", ROOT / "rules", *SAVED, "-o")
    assert (
        "| `statefulset/trainer in ml-vision` | `home` | `gpu` | \\<none\\> | 2 pods |"
        in plugin(*flags, "markdown", code=1).out
    )
    assert "::notice file=rules/pins.yaml,line=12," in plugin(*flags, "github", code=1).out


def test_base_reads_the_commit_and_leaves_the_work_tree_alone(plugin, edit, tmp_path):
    def git(*args):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        return subprocess.run(
            ["git", *identity, *args], cwd=tmp_path, env=plugin.env, check=True, capture_output=True
        ).stdout

    assert (
        "not a git repository"
        in plugin("diff", "--base", "HEAD", *SAVED, code=2, env={"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)}).err
    )
    git("init")
    git("commit", "--allow-empty", "-m", "Before the rules")
    (tmp_path / "rules" / "orders.yaml").rename(tmp_path / "elsewhere.yaml")
    (tmp_path / "rules" / "orders.yaml").symlink_to("../elsewhere.yaml")
    git("add", ".")
    git("commit", "-m", "Rules")
    plugin("diff", "--base", "HEAD", *SAVED)
    assert changes(plugin, "--base", "HEAD~")["gpu", "exists"] == (False, True)

    (tmp_path / "rules" / "pins.yaml").unlink()
    status = git("status", "--porcelain")
    assert set(changes(plugin, "--base", "HEAD")) == {
        *((name, "pin") for name in ("asr", "trainer", "web")),
        *((name, "exists") for name in ("storefront", "trainers")),
    }
    assert git("status", "--porcelain") == status
    assert "is not a commit" in plugin("diff", "--base=--output=x", *SAVED, code=2).err
