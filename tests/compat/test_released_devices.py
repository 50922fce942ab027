"""A snapshot with devices and an unbound volume, and rules with a Team, open in every later release.

The node has 8 devices, of which a running pod holds 6. The files are never edited.
"""

from pathlib import Path

FOLDER = Path(__file__).parent / "devices-v1"
FLAGS = "--rules", FOLDER / "rules.yaml", "--snapshot", FOLDER / "snapshot.jsonl"
GPU = "deviceclass.resource.kubernetes.io/gpu"


def test_devices_are_counted_for_the_pool_and_the_team(plugin):
    [item] = plugin.json("status", *FLAGS).items
    assert [item["resources"][GPU][each] for each in ("allocatable", "free", "waiting")] == [8, 2, 5]
    assert (item["teams"][0]["requests"], item["teams"][0]["guaranteed"]) == ({GPU: 6}, {GPU: 4})


def test_claims_for_devices_and_volumes_decide_the_fit(plugin):
    causes = [plugin.json("explain", f"pod/{name}", *FLAGS).items[0]["cause"] for name in ("small", "large")]
    assert causes == ["Fits", "NoRoom"]
