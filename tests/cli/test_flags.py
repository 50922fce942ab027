"""Flags, on the example cluster."""

import socket

import pytest

from kubectl_pool import __version__
from kubectl_pool.cli.root import COMMANDS
from tests.plugin import EXAMPLE


def apps(result):
    return [name.split("-")[0] for name in result.column("name")]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-n shop", "web web"),
        ("", ""),
        ("-A --pool gpu --standing waiting --standing Borrowing", "render render finetune"),
        ("-A --node general-1 --node general-2", "debug web"),
        ("-A --node batch-1 --active", "etl web"),
        ("-A --scheduler volcano", ""),
        ("--all-namespaces=true -l=example.com/tier=silver", "asr"),
        ("-A --field-selector status.phase=Succeeded", "report"),
        ("-A --where spec.priority==`10000`", "trainer trainer"),
        ("-n analytics cj/report deploy/render", "render render report"),
        ("-n analytics pod etl-0 etl-1", "etl etl"),
        ("-n shop svc/web deploy/web", "web web"),
    ],
)
def test_selecting_pods(plugin, flags, expected):
    assert apps(plugin.json("list", *flags.split(), *EXAMPLE)) == expected.split()


@pytest.mark.unforked
def test_kubectls_flags_may_stand_before_the_command(plugin):
    assert apps(plugin.json("-n=shop", "--context", "unused", "list", *EXAMPLE)) == ["web", "web"]


def test_sort_ranks_each_pool_in_its_order_and_puts_the_rest_last(plugin):
    result = plugin.json("sort", "-A", *EXAMPLE)
    assert result.json["kind"] == "SortReport"
    assert result.column("pool") == ["batch"] * 2 + ["general"] * 2 + ["gpu"] * 8 + [None] * 2
    assert result.column("rank") == [1, 2, 1, 2, *range(1, 9), None, None]
    assert apps(result)[4:12] == ["trainer", "trainer", "asr", "finetune", "dcgm", "dcgm", "render", "render"]


def test_ranks_number_the_selected_pods_before_any_reversal(plugin):
    flags = ("sort", "-A", "--pool", "gpu", "--standing", "Own", "--standing", "Borrowing", *EXAMPLE)
    result = plugin.json(*flags, "--by", "request:nvidia.com/gpu:desc,age", "--reverse")
    assert (apps(result), result.column("rank")) == (["asr", "render", "render", "trainer", "trainer"], [5, 4, 3, 2, 1])
    assert apps(plugin.json(*flags, "--order", "training")) == ["trainer", "trainer", "asr", "render", "render"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("lsit", "did you mean list?"),
        ("list --pool gpus", "did you mean gpu?"),
        ("list --standing Borowing", "did you mean Borrowing?"),
        ("list -o xml", "not one of wide"),
        ("list -l a=(", "bad label selector"),
        ("list --field-selector spec.node=a", "did you mean spec.nodeName?"),
        ("list --where a[", "not valid JMESPath"),
        ("list --where lenght(a)", "did you mean length?"),
        ("list -A --query length(`1`)", "length() needs"),
        ("list --query to_number('nan')", "not a JSON value"),
        ("list --query items -o csv", "--query goes only with"),
        ("list -A deploy/web", "use -n"),
        ("list web", "not TYPE/NAME"),
        ("list -n ../x", "not a valid name"),
        ("list --rules - --snapshot -", "standard input"),
        ("sort --by qos:desc", "takes no direction"),
        ("sort --by request:cpus", "did you mean cpu?"),
        ("sort --by age:up", ":asc or :desc"),
        ("sort --order trainig", "did you mean training?"),
        ("pin --to-pool gpu", "name what to pin"),
        ("pin -n shop deploy/web --to-pool=", "needs the name"),
        ("pin -n shop deploy/web --to-pool nope", 'no pool "nope"'),
        ("pin deploy/web --to-pool gpu --to-node n", "only one of"),
        ("pin deploy/web --to-node n --toleration a:Never", "not one of NoSchedule"),
        ("pin -A --yes", "needs a live cluster"),
        ("unpin", "name what to unpin"),
    ],
)
def test_bad_usage_names_its_cause(plugin, args, message):
    result = plugin(*args.split(), *EXAMPLE, code=2)
    assert message in result.err
    assert result.out == ""


@pytest.mark.parametrize("args", [["pin", "-A"], ["unpin", "--orphans"]])
def test_guessed_rules_are_not_acted_on(plugin, args):
    assert "needs rule files" in plugin(*args, *EXAMPLE[2:], code=2).err


def test_with_no_kubeconfig_no_server_is_guessed(plugin):
    assert "no kubeconfig" in plugin("list", code=2).err


def test_a_cluster_that_is_down(plugin):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{closed.getsockname()[1]}"
        result = plugin("list", "--server", server, "--token", "secret", code=2)
    assert f"can't reach the cluster at {server}: Connection refused" in result.err


@pytest.mark.unforked
def test_version(plugin):
    assert plugin("version").out == f"kubectl pool {__version__}\n"


@pytest.mark.unforked
@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_has_examples(plugin, command):
    text = plugin(command, "--help").out
    assert text.startswith(f"Usage: kubectl pool {command}")
    assert f"Examples:\n    kubectl pool {command}" in text


def test_help_groups_the_commands_by_purpose_before_the_options(plugin):
    sections = (each.splitlines() for each in plugin("--help").out.split("\n\n") if not each.startswith((" ", "Usage")))
    groups = {title: [line.split()[0] for line in lines if line[2] != " "] for title, *lines in sections}
    assert groups["Change where pods run:"] == ["admit", "pin", "unpin", "reclaim", "enforce"]
    assert list(groups)[-1] == "Options:"
