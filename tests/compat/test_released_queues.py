"""What a queue has left on pods and workloads is understood by every later release. The sample is written by hand."""

from pathlib import Path

SAMPLES = Path(__file__).parent / "queue-v1"
CLUSTER = "--snapshot", SAMPLES / "cluster.yaml"
RULES = "--rules", SAMPLES / "rules.yaml"


def test_a_pod_that_was_admitted_keeps_its_room_until_it_is_bound(plugin):
    assert plugin.json("queue", *RULES, *CLUSTER).by_name("cause") == {"pod/waiting": "NoRoom"}


def test_the_condition_is_read_whole(plugin):
    [item] = plugin.json("queue", *CLUSTER).items
    assert (item["pool"], item["position"], item["cause"]) == ("a", 3, "NoRoom")
    assert item["startsBy"] == "2026-12-31T10:00:00Z" and item["reason"].startswith("it needs 1 nvidia.com/gpu")


def test_a_job_that_was_suspended_is_ours_to_resume(plugin):
    [item] = plugin.json("explain", "job/victim", *RULES, *CLUSTER).items
    assert "suspended it to send it back" in item["verdict"]
