import gzip
import json

import pytest

from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.core import GroupKind, kinds
from tests.builders import container, node, obj, pod, pool, workload
from tests.plugin import EXAMPLE, ROOT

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
    expected = plugin.json("sort", "-A", *EXAMPLE).timeless
    (tmp_path / "saved").write_bytes(saving(taken))
    for path in ("saved", "-"):
        assert plugin.json("sort", "-A", *EXAMPLE[:2], "--snapshot", path, stdin=saving(taken)).timeless == expected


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


def test_a_field_that_no_command_reads_yet_is_saved_or_known_to_be_missing(plugin, tmp_path):
    volume = obj("PersistentVolume", "v", spec={"capacity": {"storage": "1Gi"}, "mountOptions": [SECRET]})
    database = obj("Database", "db", namespace="default", api_version="example.com/v1", spec={"size": "large"})
    saved = plugin.saved(node("n", podCIDR="10.0.0.0/24"), volume, database, pod("p", owner=database))
    plugin("snapshot", *saved, "--output-file", "taken.jsonl")
    cluster = SavedCluster([str(tmp_path / "taken.jsonl")], "")
    for kind, name, field, value in (
        (kinds.NODE, "n", "podCIDR", "10.0.0.0/24"),
        (kinds.PERSISTENT_VOLUME, "v", "capacity", {"storage": "1Gi"}),
        (kinds.PERSISTENT_VOLUME, "v", "mountOptions", None),
        (GroupKind("example.com", "Database"), "db", "size", None),
    ):
        assert cluster.get(kind, "default", name)["spec"].get(field) == value
        assert cluster.saved_fields[kind].missing(("spec", field)) == (None if value else ("spec", field))


def test_what_the_first_release_left_out_stays_known_to_be_missing_when_it_is_saved_again(plugin, tmp_path):
    first = ROOT / "tests" / "compat" / "v1" / "snapshot.jsonl"
    plugin("snapshot", "--snapshot", first, "--include-sensitive", "--output-file", "again.jsonl")
    for path in (first, tmp_path / "again.jsonl"):
        fields = SavedCluster([str(path)], "").saved_fields
        assert fields[kinds.NODE].missing(("status", "allocatable", "cpu")) is None
        assert fields[kinds.NODE].missing(("status", "capacity")) == ("status", "capacity")
        assert fields[kinds.POD].missing(("spec", "containers", "env")) == ("spec", "containers", "env", "value")
