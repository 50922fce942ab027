import json

import pytest

from kubectl_pool.rulefile.loading import load_rules
from kubectl_pool.rulefile.problems import RulesError
from tests.builders import node, pod, pool, write_documents

HEAD = "apiVersion: kubectl-pool/v1\nkind: {}\nmetadata: {{name: x}}\nspec:\n"
POOL = HEAD.format("Pool") + "  nodes: {all: true}\n"
ORDER, PIN = HEAD.format("PodOrder"), HEAD.format("PinPolicy") + "  pods: [{all: true}]\n"
CLEAN = POOL + "  pods:\n    - annotations: {note: Größe}\n"
CLUSTER = [node("n"), pod("p", "n", annotations={"note": "Größe"})]


def problems(tmp_path, text):
    (tmp_path / "r.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(RulesError) as raised:
        load_rules([str(tmp_path / "r.yaml")])
    return [line.removeprefix(str(tmp_path / "r.yaml")) for line in raised.value.args]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"# über\n---\n---\n{CLEAN}  # end\n...\n---\n".encode(),
        CLEAN.replace("{name: x}", "{name: x, labels: {a: 1}, annotations: &n {note: Größe}}")
        .replace("- annotations: {note: Größe}", "- <<: {annotations: *n}")
        .encode(),
        f"apiVersion: ipam.example.com/v1\nkind: Pool\nspec: {{a: !Ref b, a: 2}}\n---\n- 1\n---\n{CLEAN}".encode(),
        json.dumps(pool("x", nodes={"all": True}, pods=[{"annotations": {"note": "Größe"}}]), indent="\t").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(plugin, content):
    result = plugin.json("list", "--rules", "-", *plugin.saved(*CLUSTER), stdin=content)
    assert (result.column("standing"), result.err) == (["Own"], "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (POOL + "  lendsTo: []", ':6: Pool "x": unknown field spec.lendsTo (did you mean lendTo?)'),
        (POOL + "  lendTo: [xx]", ':6: Pool "x": spec.lendTo[0]: there is no Pool "xx" (did you mean x?)'),
        (POOL + "  lendTo:", "must be a list"),
        (POOL + "  order: x", 'there is no PodOrder "x"'),
        (POOL + "  precedence: 010", "no leading zero"),
        (POOL + "  reclaim: never", "did you mean Never?"),
        (POOL + "  nodes: {all: true}", ':6: Pool "x": duplicate key spec.nodes (first on line 5)'),
        (f"{POOL}---\n{POOL}", ':7: Pool "x": duplicate name'),
        (POOL + "  pods: [{}]", 'say "all: true"'),
        (POOL + "  pods: [{labelSelector: {matchLabels: {}}}]", 'say "all: true"'),
        (POOL + "  pods: [{namespaceSelector: }]", 'say "all: true"'),
        (POOL + "  pods: [{all: false}]", "can only be true"),
        (POOL + "  pods: [{home: x}]", "unknown field spec.pods[0].home"),
        (POOL + "  pods: [{annotations: {v: 1.10}}]", 'quote it: "1.10"'),
        (POOL + "  pods: [{annotations: {v: 2026-01-01}}]", "is a date"),
        (POOL + "  pods: [{annotations: {v: true}}]", "is a boolean"),
        (POOL + "  pods: [{workloads: [web]}]", "not TYPE/NAME"),
        (POOL + "  pods: [{labelSelector: {matchExpressions: [{key: a, operator: In}]}}]", "needs at least one value"),
        (POOL + "  pods: [{where: status.phase}]", "may not name status"),
        (POOL + "  pods: [{where: 'spec | nodeName'}]", "may not name spec.nodeName"),
        (POOL + "  pods: [{where: 'length(a, b)'}]", "takes 1 argument, not 2"),
        (POOL.replace("{all: true}", "{all: true, labelSelector: {matchLabels: {a: b}}}"), "exactly one of"),
        (POOL.replace("name: x", "name: a b"), "not a valid label value"),
        (POOL.replace("kind: Pool", "kind: Pools"), ':2: Pools "x": unknown kind "Pools" (did you mean Pool?)'),
        (POOL.replace("/v1", "/v2"), 'unknown apiVersion "kubectl-pool/v2"'),
        (POOL.replace("kubectl-pool/", "kubectl.pool/"), "did you mean kubectl-pool/v1?"),
        (POOL.partition("\n")[2], "missing field apiVersion"),
        ("kind: Team\nmetadata: {name: t}\nspec: {pods: [{namespaces: [a]}]}", "missing field apiVersion"),
        (ORDER + "  by: [{expression: a}]", "needs a type"),
        (ORDER + "  by: [{label: a, values: [b], direction: Ascending}]", "takes no direction"),
        (ORDER + "  by: [{builtin: Age, label: a}]", "exactly one of"),
        (PIN, "missing field spec.target"),
        (PIN + "  target: {nodes: [n]}\n  tolerations: [{operator: Exists, value: b}]", "takes no value"),
        ("apiVersion: v1\nkind: ConfigMap", "holds no document"),
        (POOL + "\tpods: []", ":6: not valid YAML"),
        (POOL.replace("kind: ", "kind:\N{NO-BREAK SPACE}"), "the file has no-break spaces"),
        (CLEAN.encode("latin-1"), "save it as UTF-8"),
        ("#" * (2**20 + 1), "larger than 1 MiB"),
        ("[" * 100_000, "nested more than 64"),
        ("a: &a [*a]", "nested more than 64"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(30)),
            "200,000 values",
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_each_mistake_is_one_error_that_says_where_and_what(tmp_path, text, message):
    [problem] = problems(tmp_path, text)
    assert message in problem


def test_all_errors_come_at_once(plugin):
    text = POOL + "  precedence: high\n  lendTo: [gone]\n---\n" + ORDER + "  by: [{builtin: age}]\n"
    lines = plugin("list", "--rules", "-", stdin=text.encode(), code=2).err.splitlines()
    assert [line.split()[1] for line in lines] == ["<stdin>:6:", "<stdin>:7:", "<stdin>:13:"]


def test_a_where_may_name_a_field_called_status_elsewhere(tmp_path):
    (tmp_path / "r.yaml").write_text(POOL + "  pods: [{where: 'metadata.labels.status || spec.containers[?status]'}]")
    assert list(load_rules([str(tmp_path)]).pools) == ["x"]


def test_json_may_escape_what_is_not_ascii(tmp_path):
    policy = load_rules([write_documents(tmp_path / "r.json", [pool("x", pods=[{"annotations": {"note": "ö🚀"}}])])])
    assert policy.pools["x"].pods[0].annotations == {"note": "ö🚀"}


def test_a_mounted_config_map_is_read_once(tmp_path):
    (tmp_path / "..2026" / "sub").mkdir(parents=True)
    (tmp_path / "..data").symlink_to("..2026")
    write_documents(tmp_path / "..data" / "a.yml", [pool("a")])
    write_documents(tmp_path / "..data" / "sub" / "b.json", [pool("b")])
    for name in ("a.yml", "sub"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    (tmp_path / "README.md").write_text("{")
    assert list(load_rules([str(tmp_path), str(tmp_path / "a.yml")]).pools) == ["a", "b"]


def test_the_flag_beats_the_variable_which_beats_the_folder(plugin, tmp_path):
    def used(*flags, **env):
        result = plugin.json("list", *plugin.saved(*CLUSTER), *flags, env=env)
        return result.items[0]["host"], result.err.strip()

    for name in ("flag", "variable"):
        write_documents(tmp_path / name, [pool(name, nodes={"all": True})])
    plugin.rules({"apiVersion": "monitoring.coreos.com/v1", "kind": "PrometheusRule"})
    assert "guessed" in used()[1]
    plugin.rules(pool("folder", nodes={"all": True}))
    assert used() == ("folder", "")
    assert used("-v=1") == ("folder", "using the rules in ./rules")
    variable = {"KUBECTL_POOL_RULES": "variable"}
    assert used("-v=1", **variable) == ("variable", "using the rules in variable (from $KUBECTL_POOL_RULES)")
    assert used("--rules", "flag", **variable) == ("flag", "")
    assert plugin("validate").err == "No findings, with the rules in ./rules.\n"
    assert "gone: can't be read" in plugin("list", "--rules", "gone", code=2).err
