import gzip

import pytest

from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.core import kinds
from tests.plugin import EXAMPLE, ROOT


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
        (lambda data: data.replace(b'"version":2', b'"version":3', 1), "upgrade kubectl pool"),
    ],
)
def test_a_damaged_snapshot_is_an_error_and_never_a_smaller_cluster(plugin, taken, damage, message):
    assert message in plugin("list", "-A", "--snapshot", "-", stdin=damage(taken), code=2).err


@pytest.mark.parametrize("before", [None, 0o666, 0o640])
def test_the_file_is_for_its_owner_alone(plugin, tmp_path, before):
    file = tmp_path / "cluster.jsonl"
    if before:
        file.touch()
        file.chmod(before)
    plugin("snapshot", *EXAMPLE[2:], "--output-file", file)
    assert file.stat().st_mode & 0o777 == 0o600


def test_what_the_first_release_left_out_stays_known_to_be_missing_when_it_is_saved_again(plugin, tmp_path):
    first = ROOT / "tests" / "compat" / "v1" / "snapshot.jsonl"
    plugin("snapshot", "--snapshot", first, "--include-sensitive", "--output-file", "again.jsonl")
    for path in (first, tmp_path / "again.jsonl"):
        fields = SavedCluster([str(path)], "").saved_fields
        assert fields[kinds.NODE].missing(("status", "allocatable", "cpu")) is None
        assert fields[kinds.NODE].missing(("status", "capacity")) == ("status", "capacity")
        assert fields[kinds.POD].missing(("spec", "containers", "env")) == ("spec", "containers", "env", "value")
