"""Files that are odd, huge or can't be written, and streams that are full or closed."""

import gzip
import json
import os
import resource
import subprocess

import pytest
import yaml

from tests.builders import node, pod, pool, workload
from tests.plugin import BIN, EXAMPLE

WEB = yaml.safe_dump(json.loads(json.dumps(workload("Deployment", "web"))))
READERS = {
    "snapshot": ("list", "--snapshot"),
    "kubeconfig": ("list", "--kubeconfig"),
    "manifest": ("pin", "--to-node=n", "--write", "-f"),
}
MERGES = "a0: &a0 {k: v}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [{f'*a{i}, ' * 9}]}}\n" for i in range(12))
BAD_YAML = {
    **{value: (f"a: {value}", ":1: not valid YAML") for value in ("!!bool maybe", "!!int ''", "!!float x", "!!map a")},
    "an unknown tag": ("a: !!python/name:os.getcwd ''", "not valid YAML"),
    "a list as a key": ("? [a]\n: b", "not valid YAML"),
    "many aliases": ("a: &a [" + "1," * 50_000 + "]\nb: [" + "*a," * 30_000 + "]", "aliases expand"),
    "aliases of a long text": ("a: &a " + "x" * 100_000 + "\nb: [" + "*a," * 30_000 + "]", "aliases expand"),
    "merges": (MERGES, "aliases expand"),
    "an alias of itself": ("a: &a [*a]", "nested"),
    "an alias with no anchor": ("a: *b", ":1: not valid YAML"),
    "a merge of a text": ("<<: a", ":1: not valid YAML"),
    "many mappings": ('{"a":[' + "{}," * 2_000_000 + "{}]}", "2,000,000 mappings"),
    "deep YAML": ("a: " + "[" * 100_000, "nest"),
    "deep JSON": ('{"a":' + "[" * 100_000, "nested"),
}


def shell(plugin, command, *args, **options):
    """Runs the command with $0 as the executable."""
    argv = ["sh", "-c", command, BIN / "kubectl-pool", *args]
    env = plugin.env | {"PYTHONDONTWRITEBYTECODE": "1"}  # a limit on the size of files would damage Python's cache
    done = subprocess.run(argv, env=env, cwd=plugin.folder, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr
    return done


def with_no_room_for_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(("text", "message"), BAD_YAML.values(), ids=BAD_YAML)
def test_bad_yaml_is_named_and_left_alone(plugin, reader, text, message):
    (file := plugin.folder / "bad.yaml").write_text(text)
    result = plugin(*READERS[reader], file, code=1 if reader == "manifest" else 2)
    assert (message in result.err, "bad.yaml" in result.err, file.read_text()) == (True, True, text)


def test_tags_that_are_valid_give_the_values_that_kubectl_reads(plugin):
    text = "apiVersion: v1\nkind: Pod\nmetadata: {name: !!binary d2Vi, labels: !!set {}}\nspec: {priority: !!int '7'}"
    assert plugin.json("list", "--snapshot=-", stdin=text.encode()).by_name("priority") == {"web": 7}


@pytest.mark.parametrize(("reader", "limit"), [("snapshot", "256"), ("kubeconfig", "16"), ("manifest", "24")])
def test_a_huge_file_is_refused(plugin, reader, limit):
    with (file := plugin.folder / "huge.yaml").open("wb") as stream:
        stream.truncate(3 * 2**30)
    assert f"may have at most {limit} MiB" in plugin(*READERS[reader], file, code=2).err


@pytest.mark.parametrize(
    "args", [("--help",), ("version",), ("schema",), ("list", "-A", *EXAMPLE), ("snapshot", *EXAMPLE[2:])]
)
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-", "2>&-"])
def test_output_that_cannot_be_written_is_an_error(plugin, args, redirection):
    if "full" in redirection and not os.path.exists("/dev/full"):  # noqa: PTH110
        pytest.skip("this system has no /dev/full")
    done = shell(plugin, f'"$0" "$@" {redirection}', *args)
    assert (done.returncode, done.stderr.count("can't write the output")) == (2, int(redirection != "2>&-"))


def test_closed_stdin_reads_as_empty(plugin):
    done = shell(plugin, '"$0" list --snapshot - <&-')
    assert (done.returncode, "the snapshot is empty" in done.stderr) == (2, True)


def test_write_keeps_the_owner_and_the_mode(plugin):
    if os.geteuid():
        pytest.skip("only root can write a file of another owner")
    (file := plugin.folder / "web.yaml").write_text(WEB)
    os.chown(file, 1234, 5678)
    file.chmod(0o640)
    os.utime(file, (0, 0))
    plugin(*READERS["manifest"], file)
    found = file.stat()
    assert (found.st_uid, found.st_gid, found.st_mode & 0o777, found.st_mtime > 0) == (1234, 5678, 0o640, True)
    assert "nodeAffinity" in file.read_text()


def test_write_refuses_a_read_only_file(plugin):
    (file := plugin.folder / "web.yaml").write_text(WEB)
    file.chmod(0o444)
    [item] = plugin.json(*READERS["manifest"], file, code=1).items
    assert (item["code"], "read-only" in item["reason"], file.read_text()) == ("WriteFailed", True, WEB)


def test_a_failed_init_leaves_no_file(plugin):
    saved = plugin.saved(node("n", {"eks.amazonaws.com/nodegroup": "a"}))
    done = shell(plugin, '"$0" init out "$@"', *saved, preexec_fn=with_no_room_for_files)
    assert (done.returncode, "can't write" in done.stderr, list((plugin.folder / "out").iterdir())) == (2, True, [])


def test_a_copy_that_cannot_be_written_is_not_blamed_on_the_snapshot(plugin):
    plugin("snapshot", *EXAMPLE[2:], "--output-file=saved.gz")
    done = shell(plugin, '"$0" list --snapshot saved.gz', preexec_fn=with_no_room_for_files)
    assert (done.returncode, "can't write a temporary copy of saved.gz" in done.stderr) == (2, True)


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize(
    "encode",
    [str.encode, lambda text: gzip.compress(text.encode()), lambda text: text.replace("\n", "\r\n").encode("utf-16")],
    ids=["plain", "gzip", "Windows"],
)
def test_a_snapshot_reads_whatever_the_order_of_its_keys(plugin, indent, encode):
    plugin.rules(pool("a"))
    objects = node("a1", {"pool": "a"}), pod("p", "a1", labels={"record": "end"}, annotations={"a": '{"record":"end"}'})
    saved = plugin("snapshot", *plugin.saved(*objects)).out
    reordered = "".join(
        json.dumps(json.loads(line), sort_keys=True, indent=indent) + "\n" for line in saved.splitlines()
    )
    (plugin.folder / "sorted").write_bytes(encode(reordered))
    expected = plugin.json("list", "--snapshot=-", stdin=saved.encode()).json
    assert expected["items"][0]["host"] == "a"
    assert plugin.json("list", "--snapshot=sorted").json == expected


def test_control_characters_in_names_reach_no_terminal(plugin):
    plugin.rules(pool("a"))
    status = plugin("status", *plugin.saved(node("a1", {"pool": "a"}, {"example.com/\x1b[2J": "1"}), pod("p")))
    assert ("\x1b" in status.out, "example.com/\\x1b[2J" in status.out) == (False, True)

    (file := plugin.folder / "\x1b[2J\n.yaml").write_text(WEB)
    diff = plugin("pin", "--to-node=n", "--diff", "-f", file.name).out
    assert "\x1b" not in diff
    subprocess.run(["git", "apply", "-p0"], input=diff.encode(), cwd=plugin.folder, check=True)
    assert "nodeAffinity" in file.read_text()
