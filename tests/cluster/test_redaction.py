"""A snapshot keeps what is read. What it left out is unknown afterwards, and never absent."""

import json

import pytest

from kubectl_pool.cluster.decoding import DECLARED_TYPES
from kubectl_pool.cluster.saved.redaction import allowed_of
from tests.builders import container, name_term, node, obj, pod, pool, rule, workload, write_documents
from tests.operators import WITH_HEAD_AND_WORKER

SECRET = "hunter2"
SAVED = ("--snapshot", "taken.jsonl")
WAY_OUT = "take the snapshot again with rules that name it, or with --include-sensitive"


def pool_of(*matchers, **spec):
    return pool("a", nodes={"all": True}, pods=list(matchers), **spec)


@pytest.fixture
def take(plugin):
    main = container(env=[{"name": "MODE", "value": "train"}], args=[SECRET], securityContext={"privileged": True})
    pods = [
        pod("p", "n", annotations={"tier": "silver", "note": SECRET}, containers=[main]),
        pod("q", "n", annotations={"tier": "gold"}),
    ]
    web = workload("Deployment", "web")
    web["spec"]["template"]["metadata"]["annotations"] = {"only-in-template": "yes"}
    dump = plugin.saved(node("n"), *pods, web)
    return lambda *flags: plugin("snapshot", *dump, "--output-file", SAVED[1], *flags)


@pytest.mark.parametrize(
    "matcher",
    [
        {"annotations": {"tier": "silver"}},
        {"where": "metadata.annotations.tier == 'silver'"},
        {"where": "spec.containers[].env[] | [?name == 'MODE' && value == 'train']"},
        {"where": "spec.containers[?securityContext]"},
    ],
)
def test_what_a_rule_reads_is_kept_if_the_rule_was_given_and_is_unknown_otherwise(plugin, take, tmp_path, matcher):
    take()
    plugin.rules(pool_of(matcher))
    result = plugin.json("list", *SAVED)
    assert (result.column("standing"), WAY_OUT in result.err) == (["Unknown"] * 2, True)

    take()
    result = plugin.json("list", *SAVED)
    assert (result.column("standing"), "warning" in result.err) == (["Own", "Unclaimed"], False)
    assert SECRET not in (tmp_path / SAVED[1]).read_text()


@pytest.mark.parametrize(
    ("matcher", "standing"),
    [
        ({"annotations": {"nobody-has-it": "x"}}, "Unclaimed"),
        ({"annotations": {"tier": "gold", "nobody-has-it": "x"}}, "Unclaimed"),
        ({"where": "spec.hostPID"}, "Unclaimed"),
        ({"where": "length(spec.containers) == `1`"}, "Own"),
    ],
)
def test_what_does_not_depend_on_anything_left_out_stays_known(plugin, take, matcher, standing):
    take()
    plugin.rules(pool_of(matcher))
    result = plugin.json("list", *SAVED)
    assert (result.column("standing"), "warning" in result.err) == ([standing] * 2, False)


@pytest.mark.parametrize("whole", ["@", "spec", "spec.containers", "metadata", "metadata.annotations"])
def test_a_rule_that_names_no_field_brings_no_secret_back(plugin, take, tmp_path, whole):
    plugin.rules(pool_of({"where": f"length(to_string({whole})) > `0`"}))
    assert "is not saved whole" in take().err
    assert SECRET not in (tmp_path / SAVED[1]).read_text()
    assert plugin.json("list", *SAVED).column("standing") == ["Unknown"] * 2
    take("--include-sensitive")
    assert plugin.json("list", *SAVED).column("standing") == ["Own"] * 2


def test_the_fields_that_the_rules_bring_in_are_named(plugin, take):
    plugin.rules(pool_of({"annotations": {"tier": "gold"}, "where": "spec.containers[].env[] | [?value == 'x']"}))
    assert "the rules read spec.containers.env.value, so the snapshot holds that of every pod" in take().err


def test_an_order_by_an_annotation_needs_it_saved(plugin, take):
    take()
    plugin.rules(pool_of({"all": True}), rule("PodOrder", "o", by=[{"annotation": "tier"}]))
    assert WAY_OUT in plugin("sort", "--order", "o", *SAVED).err
    take()
    result = plugin.json("sort", "--order", "o", *SAVED)
    assert (result.column("name"), "warning" in result.err) == (["q", "p"], False)


def test_a_filter_a_diff_and_a_pin_policy_say_what_they_lack(plugin, take, tmp_path):
    take()
    assert WAY_OUT in plugin("list", "--where", "spec.containers[?image]", *SAVED).err
    old = write_documents(tmp_path / "old.json", [pool_of({"all": True})])
    policy = rule("PinPolicy", "p", pods=[{"annotations": {"only-in-template": "yes"}}], target={"pool": "a"})
    plugin.rules(pool_of({"all": True}), policy)
    assert WAY_OUT in plugin("diff", "--against", old, *SAVED, code=None).err
    assert plugin.json("pin", *SAVED, code=None).by_name("outcome")["web"] == "Refused"


def test_a_snapshot_of_a_snapshot_still_knows_what_is_missing(plugin, take):
    take()
    again = plugin("snapshot", *SAVED, "--include-sensitive").out.encode()
    plugin.rules(pool_of({"annotations": {"only-in-template": "yes"}}))
    assert plugin.json("list", "--snapshot", "-", stdin=again).column("standing") == ["Unknown"] * 2


def test_a_whole_snapshot_has_the_same_version_as_any_other(take, tmp_path):
    for flags in ([], ["--include-sensitive"]):
        take(*flags)
        assert json.loads((tmp_path / SAVED[1]).read_text().partition("\n")[0])["version"] == 2


@pytest.mark.parametrize(
    ("resource", "path"),
    [
        ("pods", "metadata.annotations.pod-group-name"),
        ("pods", "metadata.annotations.pod-group-name.<text>"),
        ("pods", "spec.topologySpreadConstraints.minDomains"),
        ("nodes", "spec.taints"),
        ("deployments.apps", "spec.paused"),
        ("deployments.apps", "spec.template.spec.tolerations"),
    ],
)
def test_what_we_read_and_an_earlier_release_left_out_makes_a_report_partial(plugin, take, tmp_path, resource, path):
    take()
    plugin.rules(pool_of({"all": True}))
    assert resource not in plugin.json("explain", "deploy/web", *SAVED, code=None).json["partial"]
    lines = list(map(json.loads, (tmp_path / SAVED[1]).read_text().splitlines()))
    section = next(line for line in lines if line.get("plural") == resource.partition(".")[0])
    section["omitted"] = [*section.get("omitted", ()), path.split(".")]
    (tmp_path / SAVED[1]).write_text("\n".join(map(json.dumps, lines)))
    result = plugin.json("explain", "deploy/web", *SAVED, code=None)
    assert (resource in result.json["partial"], f"left out their {path}; take it again" in result.err) == (True, True)


def test_the_record_of_a_pin_loses_the_text_of_its_manifest_and_can_still_be_undone(plugin):
    removed = {"nodeSelector": {"disk": "ssd"}, "splices": [[0, f"disk: ssd # {SECRET}", 0]]}
    record = {"source": "manual", "nodes": ["n"], "mode": "Required", "terms": [name_term("n")], "removed": removed}
    text = json.dumps({"version": 2, "templates": {"spec.template": record | {"blanks": {"affinity": f"# {SECRET}"}}}})
    web = workload("Deployment", "web")
    web["metadata"]["annotations"] = {"kubectl-pool/pin": text}
    dump = plugin.saved(node("n", {"disk": "ssd"}), pod("p"), web)
    taken = plugin("snapshot", *dump).out
    assert SECRET not in taken
    expected = plugin.json("unpin", "deploy/web", *dump).items
    assert plugin.json("unpin", "deploy/web", "--snapshot=-", stdin=taken.encode()).items == expected


def test_a_custom_kind_keeps_nothing_that_has_another_shape_than_we_read(plugin):
    spec = {"replicas": {"password": SECRET}, "updateStrategy": SECRET, "volumeClaimTemplates": [SECRET]}
    odd = obj("Odd", "o", namespace="default", api_version="example.com/v1", spec=spec, status={"conditions": SECRET})
    taken = plugin("snapshot", *plugin.saved(odd, pod("p", owner=odd))).out
    assert ('"name":"o"' in taken, SECRET in taken) == (True, False)


def test_no_declared_type_has_an_open_mapping():
    assert all(allowed_of(kind).fields for kind in DECLARED_TYPES)


@pytest.mark.parametrize("status", [{}, {"status": {"state": "Running"}}], ids=["new", "started"])
@pytest.mark.parametrize("name", WITH_HEAD_AND_WORKER)
def test_the_kinds_of_operators_give_the_same_plans(plugin, name, status):
    subject = WITH_HEAD_AND_WORKER[name][0] | status
    plugin.rules(pool_of({"all": True}))
    its_pod = pod("p", owner=subject, phase="Succeeded")  # a kind that we do not know is found through its pods
    dump = plugin.saved(node("n"), subject, its_pod, empty=[("v1", "LimitRange"), ("apps/v1", "ReplicaSet")])
    plugin("snapshot", *dump, "--output-file", SAVED[1])
    named = f"{subject['kind']}.{subject['apiVersion'].partition('/')[0]}/w"
    for run in (("explain", named), ("pin", named, "--to-pool", "a")):
        expected = plugin.json(*run, *dump, code=None)
        assert plugin.json(*run, *SAVED, code=expected.code).items == expected.items != []


def test_a_refusal_loses_what_it_may_quote_of_the_pod(plugin):
    web = workload("ReplicaSet", "web")
    message = f'admission webhook "a.example.com" denied the request: the password {SECRET} is in env'
    web["status"] = {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": message}]}
    taken = plugin("snapshot", *plugin.saved(node("n"), pod("p"), web)).out
    assert ("denied the request" in taken, SECRET in taken) == (True, False)


@pytest.mark.unforked  # forks share one hash seed
def test_the_same_cluster_gives_the_same_objects_each_time(plugin):
    one, other = (workload("ReplicaSet", name, containers=[container(image=name)]) for name in ("one", "other"))
    dump = plugin.saved(pod("p"), one, other)
    first, second = (plugin("snapshot", *dump).out.splitlines()[1:] for _ in range(2))
    specs = [json.loads(line)["spec"]["template"]["spec"] for line in first if '"template":' in line]
    assert first == second and specs[0] != specs[1]
