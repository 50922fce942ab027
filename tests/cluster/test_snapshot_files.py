import gzip
import json

import pytest

from tests.builders import container, node, obj, pod, pool, workload
from tests.plugin import EXAMPLE

SECRET = "hunter2"


@pytest.fixture
def taken(plugin):
    return plugin("snapshot", *EXAMPLE[2:]).out.encode()


@pytest.mark.parametrize(
    "saving",
    [
        gzip.compress,
        lambda data: data.replace(b"\n", b"\r\n") + b"\r\n",
        lambda data: data.decode().encode("utf-16"),
        bytes.rstrip,
    ],
)
def test_a_snapshot_as_people_save_it_gives_the_same_result(plugin, tmp_path, taken, saving):
    expected = plugin.json("sort", "-A", *EXAMPLE).json
    (tmp_path / "saved").write_bytes(saving(taken))
    for path in ("saved", "-"):
        assert plugin.json("sort", "-A", *EXAMPLE[:2], "--snapshot", path, stdin=saving(taken)).json == expected


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:20], "truncated"),
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[:-4], "truncated"),
        (lambda data: b"".join(data.splitlines(True)[:-1]), "truncated"),
        (lambda data: b"".join(line for line in data.splitlines(True) if b'"debug"' not in line), "lost lines"),
        (lambda data: gzip.compress(data)[:-100], "truncated"),
        (lambda data: data + data, "past its end record"),
        (lambda data: data.replace(b'"priority":100,', b'"priority":"x",'), "one of its pods is damaged"),
        (lambda data: data.replace(b'"version":1', b'"version":2', 1), "upgrade kubectl pool"),
    ],
)
def test_a_damaged_snapshot_is_an_error_and_never_a_smaller_cluster(plugin, taken, damage, message):
    assert message in plugin("list", "-A", "--snapshot", "-", stdin=damage(taken), code=2).err


@pytest.fixture
def secretive(plugin):
    probe = {"exec": {"command": [SECRET]}}
    main = container(env=[{"name": "PASSWORD", "value": SECRET}], command=[SECRET], args=[SECRET], livenessProbe=probe)
    copy = {"kubectl.kubernetes.io/last-applied-configuration": SECRET}
    database = obj(
        "Database", "db", namespace="default", api_version="example.com/v1", annotations=copy, spec={"password": SECRET}
    )
    subject = pod("p", "n", annotations=copy, owner=database, containers=[main], initContainers=[main])
    return plugin.saved(node("n"), subject, database, workload("CronJob", "c", containers=[main]))


def test_what_may_be_secret_is_left_out_unless_asked_for(plugin, secretive):
    text = plugin("snapshot", *secretive).out
    assert SECRET not in text
    assert {json.loads(line).get("kind") for line in text.splitlines() if "metadata" in line} >= {
        "Pod",
        "Database",
        "CronJob",
    }
    assert plugin("snapshot", "--include-sensitive", *secretive).out.count(SECRET) == 15


@pytest.mark.parametrize(
    ("where", "is_known"),
    [
        (f"spec.containers[].env[] | [?value == '{SECRET}']", False),
        ("contains(to_string(spec), 'PASSWORD')", False),
        ("spec.containers[].env[] | [?name == 'PASSWORD']", True),
        ("length(spec.containers[?image]) > `0`", True),
    ],
)
def test_a_rule_that_needs_what_was_left_out_says_so(plugin, secretive, where, is_known):
    plugin.rules(pool("a", nodes={"all": True}, pods=[{"where": where}]))
    for flags, known in (([], is_known), (["--include-sensitive"], True)):
        plugin("snapshot", *secretive, *flags, "--output-file", "taken.jsonl.gz")
        result = plugin.json("list", "--snapshot", "taken.jsonl.gz")
        assert (result.column("standing"), "the snapshot left out" in result.err) == (
            ["Own" if known else "Unknown"],
            not known,
        )
