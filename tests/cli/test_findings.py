"""`validate` and `check`."""

import json
import re

import pytest

from kubectl_pool.core.workloads.table import BUILT_IN_WORKLOADS
from kubectl_pool.model.findings import FindingCode
from tests.builders import API_VERSIONS, node, obj, pod, pool, rule, template, workload
from tests.plugin import EXAMPLE, ROOT

NODES = [node("a1", {"pool": "a"}), node("b1", {"pool": "b"})]
WEB = workload("StatefulSet", "web", labels={"pool": "a"})


def policy(name="p", **target):
    return rule("PinPolicy", name, pods=[{"all": True}], target=target)


def test_the_example_rules_are_clean_and_the_docs_list_every_code(plugin):
    assert plugin.json("validate", *EXAMPLE[:2], "--fail-on", "info").items == []
    documented = re.findall(
        r"^\| `(\w+)` \| (error|warning|info) \|", (ROOT / "docs" / "findings.md").read_text(), re.M
    )
    assert dict(documented) == {code.value: code.severity.value for code in FindingCode}


def test_validate_gives_every_error_as_a_finding(plugin):
    plugin.rules(pool("a", lendTo=["x"], precedence="high"))
    result = plugin.json("validate", code=1)
    assert (result.column("code"), result.column("name")) == (["InvalidRule"] * 2, ["a"] * 2)
    assert all(item["file"].endswith("rules.json") and item["line"] > 1 for item in result.items)
    assert plugin("validate", "-o", "github", code=1).out.startswith("::error file=rules/rules.json,line=")


@pytest.mark.parametrize("command", [["validate"], ["check"], ["diff", "--base", "HEAD"], ["reclaim", "a"]])
def test_without_rule_files_it_cannot_run(plugin, command):
    assert "needs rule files" in plugin(*command, code=2).err


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("metadata.labels.app.kubernetes.io", 'metadata.labels."app.kubernetes.io"'),
        ('metadata.labels.tier == "gold"', "for the string write 'gold'"),
        ("spec.hostNetwork == true", "for the boolean write `true`"),
        ("spec.containers[?securityContext.privileged != false]", "for the boolean write `false`"),
        ("metadata.labels.spot == true", "equal; for the string write 'true'"),
        ("spec.tolerations[?value == true]", "for the string write 'true'"),
        ("labels.tier == 'gold'", "did you mean metadata.labels?"),
        ('spec.containers[?resources.limits."nvidia.com/gpu" > `0`]', "use to_number()"),
        ("!spec.hostNetwork", "write !(a.b)"),
    ],
)
def test_validate_warns_of_jmespath_traps(plugin, where, message):
    plugin.rules(pool("a", pods=[{"where": where}]))
    [item] = plugin.json("validate").items
    assert (item["code"], item["severity"]) == ("SuspectExpression", "warning")
    assert message in item["message"]


def test_a_bare_null_works_as_it_is_meant_and_gets_no_warning(plugin):
    plugin.rules(pool("a", pods=[{"where": "metadata.labels.tier != null"}]))
    saved = plugin.saved(pod("with", labels={"tier": "null"}), pod("without"))
    assert plugin.json("list", *saved).by_name("home") == {"with": "a", "without": None}
    assert plugin.json("validate").items == []


def test_validate_warns_of_pools_and_orders_that_cannot_be_meant(plugin):
    narrower = {"labelSelector": {"matchLabels": {"pool": "a", "zone": "z"}}}
    order = rule("PodOrder", "o", by=[{"builtin": "Age"}])
    plugin.rules(pool("a"), pool("b", nodes=narrower), pool("c", nodes=narrower, precedence=-1), pool("d"), order)
    codes = plugin.json("validate", "--fail-on", "warning", code=1).by_name("code")
    assert codes == {"b": "PoolsAlwaysTie", "c": "ShadowedPool", "o": "UnusedOrder"}


@pytest.mark.parametrize(("other", "ties"), [(["ml-a"], True), (["ml-*", "x"], True), (["x"], False)])
def test_a_matcher_within_another_always_ties(plugin, other, ties):
    plugin.rules(pool("a", pods=[{"namespaces": ["ml-*"]}]), pool("b", pods=[{"namespaces": other}]))
    assert plugin.json("validate").column("code") == ["PoolsAlwaysTie"] * ties


@pytest.mark.parametrize(("taken", "codes"), [("10:00:00", []), ("10:01:00", ["ExpiredHold"])])
def test_a_hold_in_a_snapshot_is_judged_by_when_that_was_taken(plugin, taken, codes):
    hold = {"run": "r", "holder": "h", "pool": "a", "pods": [], "expires": "2026-01-01T10:00:30Z"}
    held = node("a1", {"pool": "a"}, taints=[{"key": "kubectl-pool/hold", "effect": "NoSchedule"}])
    held["metadata"]["annotations"] = {"kubectl-pool/hold": json.dumps(hold)}
    plugin.rules(pool("a"))
    text = plugin("snapshot", *plugin.saved(held, pod("p", labels={"pool": "a"}))).out
    text = re.sub(r'"taken":"[^"]*"', f'"taken":"2026-01-01T{taken}Z"', text)
    assert plugin.json("check", "--snapshot", "-", stdin=text.encode(), code=len(codes)).column("code") == codes


def test_check_on_the_example_with_its_exit_codes(plugin):
    found = {(item["code"], item["name"]) for item in plugin.json("check", *EXAMPLE, code=1).items}
    pins = {("PinMissing", name) for name in ("asr", "trainer", "web")}
    assert found == {
        ("Trespassing", "web"),
        ("OwnersWaiting", "finetune"),
        ("BorrowerCanPreempt", "web"),
        ("Unknown", "etl"),
        ("TeamBelowGuarantee", "speech"),
        *pins,
    }
    ignoring = ("check", *EXAMPLE, "--ignore", "PinMissing", "--ignore", "trespassing")
    assert set(plugin.json(*ignoring).column("severity")) == {"warning"}
    plugin(*ignoring, "--fail-on", "warning", code=1)


def test_pool_findings_and_replicas_are_one_finding(plugin):
    twin = pool(
        "twin",
        nodes=pool("b")["spec"]["nodes"],
        pods=[{"namespaces": ["default"], "labelSelector": {"matchLabels": {"pool": "a"}}}],
    )
    plugin.rules(pool("a"), pool("b", lendTo=[]), twin)
    replicas = [pod(f"web-{i}", "b1", labels={"pool": "a"}, owner=WEB) for i in range(3)]
    result = plugin.json("check", *plugin.saved(*NODES, WEB, *replicas, pod("stray", "b1")), code=1)
    assert [(item["code"], item["kind"], item["name"]) for item in result.items] == [
        ("Trespassing", "StatefulSet", "web"),
        ("PrecedenceTie", "Node", "b1"),
        ("PrecedenceTie", "StatefulSet", "web"),
        ("UnclaimedOnClosedPool", "Pod", "stray"),
        ("EmptyPool", "Pool", "twin"),
    ]
    none = [(API_VERSIONS.get(kind.kind, "v1"), kind.kind) for kind in BUILT_IN_WORKLOADS]
    complete = plugin.json("check", *plugin.saved(*NODES, WEB, *replicas, empty=none), code=1)
    assert [item["name"] for item in complete.items if item["code"] == "UnusedMatcher"] == ["b"]
    assert result.items[0]["message"].startswith('its home is pool "a", but it has 3 pods')


@pytest.mark.parametrize(
    ("pinned_to", "damage", "policies", "codes"),
    [
        ({"pool": "a"}, None, [policy(pool="a")], []),
        ({"pool": "a"}, "erase", [policy(pool="a")], ["PinErased"]),
        ({"pool": "a"}, "old pod", [policy(pool="a")], ["PinNotRolledOut"]),
        ({"pool": "a"}, "garble", [policy(pool="a")], ["PinUnreadable"]),
        ({"pool": "b"}, None, [policy(pool="a")], ["PinStale", "WouldBeShutOut"]),
        ({"pool": "a"}, None, [], ["PinOrphaned"]),
        ({"nodes": ["gone"]}, None, [policy(nodes=["gone"])], ["PinNodeGone"]),
        ({"pool": "a"}, None, [policy(pool="a"), policy("q", pool="b")], ["PolicyConflict"]),
    ],
)
def test_pin_findings(plugin, pinned_to, damage, policies, codes):
    plugin.rules(pool("a"), pool("b"), policy(**pinned_to))
    web = plugin("pin", "-f", "-", stdin=json.dumps(WEB).encode()).json
    spec = {} if damage == "old pod" else {"affinity": template(web)["spec"]["affinity"]}
    if damage == "erase":
        web["spec"] = WEB["spec"]
    elif damage == "garble":
        web["metadata"]["annotations"]["kubectl-pool/pin"] = "?"
    plugin.rules(pool("a"), pool("b"), *policies)
    saved = plugin.saved(*NODES, web, pod("web-0", "a1", labels={"pool": "a"}, owner=WEB, **spec))
    assert plugin.json("check", *saved, "--ignore", "UnusedMatcher", code=int(bool(codes))).column("code") == codes


def test_names_stay_text_in_markdown_and_annotations(plugin):
    plugin.rules(pool("a", lendTo=[]))
    name = "x|<img src=y>`[a](http://b) @team 100%\n::error::forged"
    flags = ("check", *plugin.saved(*NODES, pod(name, "a1")), "--ignore", "UnusedMatcher", "-o")
    row = plugin(*flags, "markdown").out.splitlines()[-1]
    assert len(re.findall(r"(?<!\\)\|", row)) == 6
    assert not re.search(r"(?<!\\)[<\[]|@team|://", row)
    [line] = plugin(*flags, "github").out.splitlines()
    assert re.match(
        r"::warning file=rules/rules.json,line=\d+,title=UnclaimedOnClosedPool::pod/x.*100%25%0A::error", line
    )


def test_check_fails_on_a_dump_that_lacks_what_the_rules_are_about(plugin):
    replicas = workload("ReplicaSet", "web")
    objects = node("a1", {"pool": "a"}), pod("p", "a1", labels={"pool": "a"}, owner=replicas)

    def unread(*some, code=1):
        items = plugin.json("check", *plugin.saved(*some), code=code).items
        return [each["kind"] for each in items if each["code"] == "Unreadable"]

    plugin.rules(pool("a"))
    assert (unread(*objects, code=0), unread(objects[1])) == ([], ["Node"])
    plugin.rules(pool("a", pods=[{"namespaceSelector": {"matchLabels": {"team": "a"}}}]))
    assert unread(*objects) == ["Namespace"]
    plugin.rules(pool("a"), rule("PinPolicy", "p", pods=[{"namespaces": ["default"]}], target={"pool": "a"}))
    assert unread(*objects) == ["ReplicaSet"]


@pytest.mark.parametrize(
    ("matcher", "words"),
    [
        ({"namespaces": ["idle"]}, None),
        ({"namespaces": ["id*"], "labelSelector": {"matchLabels": {"app": "x"}}}, None),
        ({"namespaceSelector": {"matchLabels": {"team": "idle"}}}, None),
        ({"namespaces": ["idel"]}, "matches no namespace; check its spelling"),
        ({"namespaceSelector": {"matchLabels": {"team": "idel"}}}, "matches no namespace; check its spelling"),
        ({"namespaces": ["default"], "labelSelector": {"matchLabels": {"app": "x"}}}, "remove it if none is expected"),
    ],
)
def test_an_idle_team_is_not_taken_for_a_misspelt_one(plugin, matcher, words):
    plugin.rules(pool("a"), rule("Team", "t", pods=[matcher]))
    namespaces = obj("Namespace", "default"), obj("Namespace", "idle", labels={"team": "idle"})
    none = [(API_VERSIONS.get(kind.kind, "v1"), kind.kind) for kind in BUILT_IN_WORKLOADS]
    saved = plugin.saved(*NODES, *namespaces, pod("p", "a1", labels={"pool": "a"}), empty=none)
    messages = [each["message"] for each in plugin.json("check", *saved).items if each["code"] == "UnusedMatcher"]
    assert [words in each for each in messages] == ([True] if words else [])
