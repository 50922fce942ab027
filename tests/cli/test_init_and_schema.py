import jsonschema
import pytest
import yaml

from tests.builders import node, pod, pool, rule
from tests.plugin import ROOT

LABELS = [
    {"lke.linode.com/pool-id": "010"},
    {"karpenter.sh/nodepool": "on", "lke.linode.com/pool-id": "010"},
    {"node-role.kubernetes.io/control-plane": ""},
    {"team": "x"},
]
CLUSTER = [
    each
    for i, labels in enumerate(LABELS)
    for each in (node(f"n{i}", labels), pod(f"p{i}", f"n{i}", nodeSelector=labels))
]


@pytest.mark.unforked
def test_starter_rules_validate_and_give_the_guessed_pools_and_are_never_overwritten(plugin, tmp_path):
    saved = plugin.saved(*CLUSTER)
    guessed = plugin.json("list", *saved)
    assert guessed.column("home") == ["010", "on", "control-plane", None]
    plugin("init", "rules", *saved)
    assert (tmp_path / "rules" / "pools.yaml").read_text() == plugin("init", *saved).out
    assert plugin.json("validate").items == []
    assert plugin.json("list", *saved).items == guessed.items
    assert "nothing was overwritten" in plugin("init", "rules", "--label", "team", *saved, code=2).err
    assert plugin.json("list", *saved).items == guessed.items


def test_a_label_can_be_chosen(plugin):
    saved = plugin.saved(*CLUSTER)
    assert [each["metadata"]["name"] for each in yaml.safe_load_all(plugin("init", "--label", "team", *saved).out)] == [
        "x"
    ]
    assert "did you mean team?" in plugin("init", "--label", "teams", *saved, code=2).err


@pytest.mark.unforked
def test_the_schema_accepts_the_example_rules(plugin):
    schema = plugin("schema").json
    documents = [each for file in (ROOT / "rules").iterdir() for each in yaml.safe_load_all(file.read_text())]
    assert len(documents) == 11
    for document in documents:
        jsonschema.validate(document, schema)


@pytest.mark.parametrize(
    "document",
    [
        pool("a", lendsTo=[]),
        pool("a", pods=[{}]),
        pool("a", nodes={}),
        rule("PodOrder", "o", by=[{"builtin": "age"}]),
        rule("Pools", "a"),
    ],
)
def test_the_schema_rejects_what_the_loader_rejects(plugin, document):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, plugin("schema").json)
