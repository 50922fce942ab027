"""A hold that a release left on a node is understood by every later one.

The snapshots are the work of 0.1.0 on a real control plane, and only the holder's user and host name were replaced.
Two guests fill the node a1, and the pods `first` and `second` each wait for half of it. `alive.jsonl` was taken while
`reclaim a --for pod/first` waited for its victim. `expired.jsonl` was taken after that run had been killed.
"""

from pathlib import Path

SAMPLES = Path(__file__).parent / "v1" / "hold"
ALIVE = ("--rules", SAMPLES / "rules.yaml", "--snapshot", SAMPLES / "alive.jsonl")
EXPIRED = ("--rules", SAMPLES / "rules.yaml", "--snapshot", SAMPLES / "expired.jsonl")
HOLDER = "alice@laptop (pid 16874)"


def test_an_expired_hold_is_reported_with_its_holder_and_time_and_no_longer_stops_a_reclaim(plugin):
    [finding] = [item for item in plugin.json("check", *EXPIRED, code=1).items if item["code"] == "ExpiredHold"]
    assert (finding["kind"], finding["name"]) == ("Node", "a1")
    assert HOLDER in finding["message"]
    assert "2026-12-25T17:19:30Z" in finding["message"]
    assert plugin.json("reclaim", "a", *EXPIRED).by_name("node") == {"first": "a1", "second": "a1"}


def test_a_hold_that_was_alive_keeps_other_runs_from_its_pod_and_its_node(plugin):
    result = plugin.json("reclaim", "a", *ALIVE, code=1)
    assert result.by_name("outcome") == {"first": "Refused", "second": "Refused"}
    assert (result.column("node"), result.column("victims")) == ([None, None], [[], []])
    assert f"another run, of {HOLDER}" in result.by_name("reason")["first"]
    assert "held by reclaim for another pod" in result.by_name("reason")["second"]
    assert "ExpiredHold" not in plugin.json("check", *ALIVE).column("code")
