"""The command `usage`, the time of reports, and the metrics of `usage` and `status`."""

import json
from collections import Counter
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.builders import node, pod, pool
from tests.plugin import EXAMPLE
from tests.teams import GPU, POOLS, cluster_of, gpu_pod, team

GROUPINGS = ["team", "namespace", "workload", "home", "label:app"]


def samples(text):
    found = [each for family in text_string_to_metric_families(text) for each in family.samples]
    by_series = {(each.name.removeprefix("kubectl_pool_"), *sorted(each.labels.items())): each.value for each in found}
    assert (len(by_series), {each.timestamp for each in found}) == (len(found), {None})
    return by_series


@pytest.mark.parametrize("by", GROUPINGS)
def test_its_totals_are_those_of_status(plugin, by):
    items = plugin.json("usage", "--by", by, *EXAMPLE).items
    for status in plugin.json("status", *EXAMPLE).items:
        groups = [item for item in items if item["pool"] == status["pool"]]
        for name, use in status["resources"].items():
            held = sum(item["pods"] if name == "pods" else item["requests"].get(name, 0) for item in groups)
            waiting = sum(item["waitingPods"] if name == "pods" else item["waiting"].get(name, 0) for item in groups)
            assert (held, waiting) == pytest.approx((use["allocatable"] - use["free"], use["waiting"])), name


def test_it_needs_no_rules_and_puts_the_largest_first(plugin):
    items = plugin.json("usage", "--resource", GPU, *EXAMPLE[2:]).items
    assert [(item["group"], item["requests"], item["percent"]) for item in items if item["pods"]] == [
        ("ml-vision", {GPU: 8}, {GPU: 50}),
        ("analytics", {GPU: 4}, {GPU: 25}),
        ("ml-speech", {GPU: 1}, {GPU: 6.25}),
    ]
    assert "the rules have no Team" in plugin("usage", "--by=team", *EXAMPLE[2:], code=2).err
    assert f"did you mean {GPU}?" in plugin("usage", "--resource=nvidia.com/gpus", *EXAMPLE[2:]).err
    assert "did you mean namespace?" in plugin("usage", "--by=namespaces", *EXAMPLE[2:], code=2).err


def test_a_team_that_uses_nothing_still_shows_its_share(plugin):
    plugin.rules(*POOLS, team("x", "50%", 6))
    [item] = plugin.json("usage", "--pool=a", *plugin.saved(*cluster_of(1, gpu_pod("x/p", "b0", 0)))).items
    assert [item[key] for key in ("group", "pods", "requests", "guaranteed", "limit")] == [
        *("x", 0, {GPU: 0}, {GPU: 4}, {GPU: 6})
    ]


def test_metrics_have_the_amounts_of_the_report(plugin):
    status, usage = (samples(plugin(each, "-o", "prometheus", *EXAMPLE).out) for each in ("status", "usage"))
    of_gpus = ("pool", "gpu"), ("resource", GPU)
    assert [status[name, *of_gpus] for name in ("allocatable", "own", "lent", "free", "waiting")] == [16, 9, 4, 3, 4]
    assert [status[f"team_{name}", *of_gpus, ("team", "vision")] for name in ("requests", "limit")] == [8, 12]
    assert usage["usage_waiting", ("by", "team"), ("group", "speech"), *of_gpus] == 4
    assert {key[0] for key in status}.isdisjoint(key[0] for key in usage)


def test_a_label_stays_text_in_metrics(plugin):
    values = ['a"} 1\nforged{x="', "back\\slash", "", "\x1b[2J"]
    pods = [gpu_pod(f"x/p{index}", "a0", 1, labels={"k": value}) for index, value in enumerate(values)]
    saved = plugin.saved(*cluster_of(1, *pods, gpu_pod("x/none", "a0", 1)))
    found = samples(plugin("usage", "--by=label:k", "-o", "prometheus", *saved).out)
    groups = {dict(labels)["group"] for name, *labels in found if name == "usage_pods"}
    assert groups == {*values[:3], "\\x1b[2J", "<none>"}


def test_an_unknown_amount_has_no_sample(plugin):
    plugin.rules(*POOLS, team("x", "50%", 6))
    found = samples(plugin("status", "-o", "prometheus", *plugin.saved(gpu_pod("x/p", "a0", 1))).out)
    assert ({key[0] for key in found if key[0].startswith("team_")}, found["status_partial",]) == (
        {"team_limit", "team_waiting", "team_waiting_elsewhere"},
        1,
    )


@pytest.mark.parametrize(
    "command", ["list -A", "status", "usage", "check", "pin -A", "reclaim gpu", "explain node/gpu-1"]
)
def test_a_report_has_the_time_of_its_snapshot(plugin, command):
    header, rest = plugin("snapshot", *EXAMPLE[2:]).out.split("\n", 1)
    saved = json.dumps(json.loads(header) | {"taken": "2026-03-01T12:00:00+02:00"}) + "\n" + rest
    result = plugin.json(*command.split(), *EXAMPLE[:2], "--snapshot=-", stdin=saved.encode(), code=None)
    assert result.json["time"] == "2026-03-01T10:00:00Z"


def test_a_report_with_no_cluster_has_the_present_time(plugin):
    before = datetime.now(UTC).replace(microsecond=0)
    assert before <= datetime.fromisoformat(plugin.json("validate", *EXAMPLE[:2]).json["time"]) <= datetime.now(UTC)


def test_the_default_table_fits_a_screen_and_says_what_it_left_out(plugin):
    plugin.rules(*map(pool, "abcd"))
    nodes = [node(f"{name}{i}", {"pool": name}, {GPU: 8} if name == "a" else {}) for name in "abcd" for i in range(10)]
    asked = {name: {"cpu": "100m", "memory": "8Gi"} | ({GPU: 1} if name == "a" else {}) for name in "abcd"}
    pods = [pod(name, f"{name}{i}", namespace=f"n{i}", requests=asked[name]) for name in "abcd" for i in range(10)]
    saved = plugin.saved(*nodes, *pods)
    _, *rows, note = plugin("usage", *saved).out.splitlines()
    assert Counter(tuple(row.split()[:2]) for row in rows) == {("a", GPU): 5} | {(name, "memory"): 5 for name in "bcd"}
    assert note.startswith("... and 70 more rows")
    for flags, lines in ((["-o", "wide"], 91), (["--no-headers"], 90), (["--resource=cpu"], 41), (["--pool=a"], 12)):
        assert len(plugin("usage", *flags, *saved).out.splitlines()) == lines


def test_team_keeps_one_teams_rows_and_is_completed(plugin):
    assert set(plugin.json("usage", "--team", "vision", *EXAMPLE).column("group")) == {"vision"}
    assert "did you mean vision?" in plugin("usage", "--team", "vison", *EXAMPLE, code=2).err
    assert "only with --by team" in plugin("usage", "--team=vision", "--by=home", *EXAMPLE, code=2).err
    assert "the rules have no Team" in plugin("usage", "--team=vision", *EXAMPLE[2:], code=2).err
    assert plugin("__complete", "usage", *EXAMPLE, "--team", "v").out.split() == ["vision", ":4"]
