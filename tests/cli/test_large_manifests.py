"""Lists are read without a tree of the whole file, and their items are edited one at a time, even with anchors."""

import json
import resource
import subprocess

import pytest
import yaml

from kubectl_pool.files.documents import load_documents
from kubectl_pool.files.values import without_nulls
from kubectl_pool.manifests.file import Manifest
from tests.builders import template, workload

HEAD = "apiVersion: v1\nkind: List\nitems:\n"
WEB = json.dumps(workload("Deployment", "web"))
PIN = ("pin", "--to-node=n", "-f")


def item(name, metadata="{}", spec="{containers: [{name: c}]}"):
    return (
        f"- apiVersion: apps/v1\n  kind: Deployment\n  metadata:\n    name: {name}\n"
        f"  spec:\n    template:\n      metadata: {metadata}\n      spec: {spec}\n"
    )


def nested(text):
    return HEAD + "- " + text.replace("\n", "\n  ").rstrip(" ")


SHARED_LABELS = HEAD + item("a", "{labels: &l {k: v}}") + item("b", "{labels: *l}") + item("c", "{labels: {<<: *l}}")
LISTS = {
    "an anchor in an item": SHARED_LABELS,
    "an anchor before the items": "x: &m {labels: {k: v}}\n" + HEAD + "".join(item(name, "*m") for name in "abc"),
    "a name used twice": HEAD + item("a", "&m {}") + item("b", "&m {labels: {k: v}}") + item("c", "*m"),
    "an item merged into others": HEAD
    + item("a").replace("- ", "- &a\n  ", 1)
    + "".join(item(name).replace("apiVersion: apps/v1", "<<: *a") for name in "bc"),
    "a List in a List": nested(SHARED_LABELS),
    "in brackets": yaml.dump(yaml.safe_load(SHARED_LABELS), default_flow_style=True),
}


@pytest.mark.parametrize("text", LISTS.values(), ids=LISTS)
def test_each_item_is_edited_alone(plugin, text):
    assert [each.text.count("Deployment") for each in Manifest("", text.encode()).fragments] == [1, 1, 1]
    pinned = plugin(*PIN, "-", stdin=text.encode()).out
    assert pinned.count("nodeAffinity") == 3
    assert plugin("unpin", "-f", "-", stdin=pinned.encode()).out == text


THREE = {"apiVersion": "v1", "kind": "List", "items": [workload("Deployment", name) for name in "abc"]}


@pytest.mark.parametrize("text", [*LISTS.values(), json.dumps(THREE), json.dumps(THREE, indent=2)])
def test_the_diff_of_a_list_gives_the_pinned_file(plugin, text):
    (file := plugin.folder / "list.yaml").write_text(text)
    pinned, diff = plugin(*PIN, file.name).out, plugin(*PIN, file.name, "--diff").out
    subprocess.run(["git", "apply", "-p0"], input=diff.encode(), cwd=plugin.folder, check=True)
    assert file.read_text() == pinned != text


def test_an_edit_that_an_anchor_would_carry_to_another_item_is_refused(plugin):
    text = HEAD + item("a", spec="&s {containers: [{name: c}]}") + item("b", spec="*s") + item("c")
    result = plugin.json(*PIN, "-", stdin=text.encode(), code=1)
    assert result.by_name("code") == {"a": "Uneditable", "b": "Uneditable", "c": None}
    assert "anchor" in result.items[1]["reason"]


@pytest.mark.parametrize("items", ["*all", "[*one]", f"&items [{WEB}]\ny: *items"])
def test_an_item_whose_whole_text_is_shared_is_found_and_refused(plugin, items):
    text = f"x: &all [&one {WEB}]\napiVersion: v1\nkind: List\nitems: {items}\n"
    result = plugin(*PIN, "-", stdin=text.encode(), code=1)
    assert result.out == text and "write out any YAML anchor" in result.err


def test_an_object_that_no_server_would_accept_is_not_edited(plugin):
    web = workload("Deployment", "web")
    template(web)["spec"]["containers"][0]["args"] = ["x" * 3 * 2**20]
    [refused] = plugin.json(*PIN, "-", stdin=json.dumps(web).encode(), code=1).items
    assert (refused["code"], "more than 3 MiB" in refused["reason"]) == ("Uneditable", True)


def test_a_list_takes_a_small_multiple_of_its_size(plugin):
    """A tree of this List's nodes would take more than 500 MB."""
    data = "".join(f"    k{index}: v\n" for index in range(100))
    text = HEAD + f"- apiVersion: v1\n  kind: ConfigMap\n  metadata: {{name: c}}\n  data:\n{data}" * 6000 + item("web")
    done = subprocess.run(
        [*plugin.command, *PIN, "-"],
        input=text.encode(),
        capture_output=True,
        env=plugin.env,
        cwd=plugin.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (300 * 2**20,) * 2),
    )
    assert (done.returncode, done.stdout.count(b"nodeAffinity")) == (0, 1), done.stderr


def test_comments_with_windows_line_ends_in_one_of_several_files(plugin):
    for name in "ab":
        (plugin.folder / f"{name}.yaml").write_bytes(b"# %YAML\r\n" * 100 + (HEAD + item(name)).encode())
    assert plugin(*PIN, "a.yaml", "-f", "b.yaml").out.count("nodeAffinity") == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_json_files_that_were_joined_keep_their_characters(encoding):
    content = '{"größe": "🚀 漢"}\n'.encode(encoding)
    assert load_documents("", content * 2) == [{"größe": "🚀 漢"}] * 2


@pytest.mark.parametrize(
    "text",
    [
        "größe: 🚀",
        "[1, -0x1f, 010, 1_000, 1.5e+3, .inf, yes, Off, ~, '1', ! 2, !!str 3, !!float 4, '', {a: , b: [null]}]",
        "a: &a {k: 1, n: null}\nb: &b {k: 2, n: 3, m: 4}\nc: {<<: [*a, *b]}\nd: {k: null, <<: *b}\ne: {'<<': *a}",
        "a: &a {x: &x [{n: null}], <<: {y: 1}}\nb: [*a, *x]\n&k c: *k\n---\n---\nd: |\n  text\n",
    ],
)
def test_values_are_those_of_pyyaml(text):
    expected = [without_nulls(each) for each in yaml.safe_load_all(text) if each is not None]
    assert load_documents("", text.encode()) == expected
