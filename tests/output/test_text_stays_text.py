import csv
import json
from unittest.mock import ANY

import pytest
import yaml
from ruamel.yaml import YAML

from kubectl_pool.output.formats.structured import as_json, as_yaml
from tests.builders import pod
from tests.plugin import EXAMPLE

TRICKY = [
    "on",
    "y",
    "No",
    "010",
    "1.10",
    "1e3",
    "0o7",
    "12:30",
    "2026-01-01",
    "null",
    "~",
    "",
    "=",
    "a: b",
    "\x1b[2J\x9b",
    "é",
]


@pytest.mark.parametrize("form", ["wide", "name", "csv", "json", "yaml"])
def test_no_format_passes_on_a_terminal_escape_or_a_line_break(plugin, form):
    result = plugin("list", "-o", form, *plugin.saved(pod("a\x1b[2J\x9b\u202e\nforged", "n\x07")))
    assert "forged" in result.out
    assert all(line.isprintable() and not line.startswith("forged") for line in (result.out + result.err).split("\n"))


def test_csv_holds_no_formula_and_keeps_negative_numbers(plugin):
    saved = plugin.saved(*(pod(name, priority=-5) for name in ("=1+1", "@x", '-a,"b')))
    rows = list(csv.DictReader(plugin("list", "-o", "csv", *saved).out.splitlines()))
    assert [(row["name"], row["priority"]) for row in rows] == [("'-a,\"b", "-5"), ("'=1+1", "-5"), ("'@x", "-5")]


def test_yaml_means_the_same_in_both_versions():
    value = {"list": [*TRICKY, 1, 0.5, 1e-9, 1e22, None, True, [], {}], "keys": dict.fromkeys(TRICKY, 1)}
    text = as_yaml(value)
    assert yaml.safe_load(text) == YAML(typ="safe", pure=True).load(text) == json.loads(as_json(value)) == value
    assert '- "y"\n' in text


def test_the_formats_agree(plugin):
    flags = ("sort", "-n", "shop", *EXAMPLE)
    document = plugin.json(*flags).json
    assert yaml.safe_load(plugin(*flags, "-o", "yaml").out) == document | {"time": ANY}
    assert plugin(*flags, "-o", "name").out.split() == [f"pod/{item['name']}" for item in document["items"]]
    assert plugin(*flags, "--query", "items[].node").json == ["batch-1", "general-1"]
    assert plugin(*flags).out.splitlines()[:2] == [
        "POOL      RANK   NAME              HOME      STANDING      PRIORITY   NODE        TEAM     SHARE",
        "batch     1      web-7b8d4-x9fgs   general   Trespassing   1000       batch-1     <none>   <none>",
    ]


def test_a_closed_pipe_ends_quietly(plugin):
    with plugin.start("list", "-n", "shop", *EXAMPLE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
