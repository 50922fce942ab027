"""A pin that a release made over a server-side apply is undone by every later one.

The manager `deployer` applied `applied.yaml` on a real control plane, and 0.1.0 then ran
`pin deploy/web --to-pool a --toleration ours`. `pinned.yaml` is what the server held after that.
"""

import json

import yaml

from tests.builders import template
from tests.plugin import ROOT

SAMPLES = ROOT / "tests" / "compat" / "v1" / "pin-managers"
PINNED_FIELDS = ("affinity", "tolerations")


def restore(cluster, stored):
    """Creating an object makes its creator the manager of every field, so the stored managers are put back after."""
    metadata = stored["metadata"]
    created = cluster.create(stored | {"metadata": {key: metadata[key] for key in ("name", "annotations")}})
    restored = cluster.admin.patch(created, metadata={"managedFields": metadata["managedFields"]})
    assert restored["metadata"]["managedFields"] == metadata["managedFields"]
    return restored


def test_a_stored_pin_is_undone_and_its_fields_are_handed_back(cluster, plugin):
    web = restore(cluster, yaml.safe_load((SAMPLES / "pinned.yaml").read_text()))
    original = (SAMPLES / "applied.yaml").read_text()

    def apply(manifest, *flags, check=True):
        command = ("apply", "--server-side", "--field-manager=deployer", "-o", "json", "-f", "-")
        return cluster.kubectl(*command, *flags, stdin=manifest, check=check)

    def pinned_fields(deployment):
        return {key: value for key, value in template(deployment)["spec"].items() if key in PINNED_FIELDS}

    assert 'conflicts with "kubectl-pool"' in apply(original, check=False).stderr

    assert plugin.json("unpin", "deploy/web", "--yes").column("outcome") == ["Unpinned"]
    unpinned = cluster.admin.get(web)
    assert pinned_fields(unpinned) == pinned_fields(yaml.safe_load(original))
    assert not any(key.startswith("kubectl-pool/") for key in unpinned["metadata"].get("annotations", {}))

    # This is a dry run because a real one would take the fields, and so hide that they had not been handed back.
    changed = original.replace("z1", "z2").replace("theirs", "other")
    assert pinned_fields(json.loads(apply(changed, "--dry-run=server").stdout)) == pinned_fields(
        yaml.safe_load(changed)
    )

    bare = yaml.safe_load(original)
    for field in PINNED_FIELDS:
        del template(bare)["spec"][field]
    apply(json.dumps(bare))
    assert pinned_fields(cluster.admin.get(web)) == {}
