"""What kubectl printed, as people really save it."""

import json

import pytest
import yaml

from tests.builders import node, pod

OBJECTS = [node("n1", {"karpenter.sh/nodepool": "010"}), pod("web", "n1", annotations={"note": "Größe ="})]
LIST = {"apiVersion": "v1", "kind": "List", "items": OBJECTS}
FORMS = {
    "json list": json.dumps(LIST, indent=4, ensure_ascii=False),
    "yaml list": yaml.dump(LIST, allow_unicode=True),
    "json documents": "\n".join(map(json.dumps, OBJECTS)),
    "yaml documents": "---\n" + yaml.dump_all([*OBJECTS, None]),
    "api lists": yaml.dump_all(
        {
            "apiVersion": "v1",
            "kind": f"{each['kind']}List",
            "items": [{"metadata": each["metadata"], "spec": each["spec"]}],
        }
        for each in OBJECTS
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(plugin, form, encoding):
    content = FORMS[form].replace("\n", "\r\n").encode(encoding)
    result = plugin.json("list", "--where", "metadata.annotations.note == 'Größe ='", "--snapshot", "-", stdin=content)
    assert result.by_name("host") == {"web": "010"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"NAME READY\nweb 1/1\n", "not what `kubectl get"),
        (json.dumps(LIST).encode()[:-20], ":1: not valid JSON"),
        (b"a: [\n", "not valid YAML"),
        (b"a: \xff\xfe\xfd", "not UTF-8"),
        (yaml.dump(LIST).encode().rpartition(b"kind: List")[0], "no apiVersion and kind"),
        (json.dumps(LIST | {"metadata": {"continue": "x"}}).encode(), "only one page"),
        (json.dumps(pod("web", priority="high")).encode(), "pod/web: Expected `int`, got `str` - at `$.spec.priority`"),
        (json.dumps(pod("web", requests={"cpu": "1K"})).encode(), '"1K" is not a quantity'),
        (b"a: " + b"[" * 5000 + b"]" * 5000, "nesting depth"),
        (b"a: &a [*a]", "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_snapshot_names_its_cause(plugin, content, message):
    assert message in plugin("sort", "--by", "request:cpu", "--snapshot", "-", stdin=content, code=2).err
