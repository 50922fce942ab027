"""We reach the same cluster, as the same user, in the same namespace as kubectl.

The users here have no rights, so the server's refusal tells whom it saw, and where.
"""

import base64
import json
import os
import pty
import re
import shutil
import subprocess

import pytest

from tests.builders import obj, pod
from tests.e2e.kubeconfigs import EXEC_VERSION, credential_plugin, nobody
from tests.e2e.tunnel import tunnel

SEEN = re.compile(r'User "(.*?)" cannot list resource "pods" in API group "" in the namespace "(.*?)"')
pytestmark = pytest.mark.unforked


@pytest.fixture
def plane(control_plane):
    return control_plane


@pytest.fixture
def token(cluster):
    cluster.create(obj("ServiceAccount", "robot"))
    return cluster.kubectl("create", "token", "robot").stdout.strip()


@pytest.fixture
def robot(cluster):
    return f"system:serviceaccount:{cluster.namespace}:robot"


@pytest.fixture
def both_see(plugin, plane, tmp_path):
    """Writes the kubeconfigs into a folder other than the current one, and returns whom the server saw and where."""

    def run(*configs, flags=(), env=None, through=()):
        (tmp_path / "kube").mkdir(exist_ok=True)
        (tmp_path / "temp").mkdir(exist_ok=True)
        files = {tmp_path / "kube" / f"config-{i}": json.dumps(each) if each else "" for i, each in enumerate(configs)}
        for file, text in files.items():
            file.write_text(text)
        env = (
            plugin.env
            | {"KUBECONFIG": os.pathsep.join(map(str, files)), "TMPDIR": str(tmp_path / "temp")}
            | (env or {})
        )
        ours, theirs = (
            subprocess.run(
                [*through, plane.bin / "kubectl", *args, *flags],
                env=env,
                cwd=tmp_path,
                capture_output=True,
                text=True,
                input="",
            )
            for args in (["pool", "list", "-v=10"], ["get", "pods"])
        )
        assert SEEN.search(theirs.stderr), theirs.stderr
        assert SEEN.findall(ours.stderr) == SEEN.findall(theirs.stderr), ours.stderr
        assert not re.search(f"{plane.token}|eyJ|PRIVATE", ours.stderr + ours.stdout)
        assert {file: file.read_text() for file in files} == files
        assert not list((tmp_path / "temp").iterdir())
        return SEEN.search(ours.stderr).groups()

    return run


def test_of_several_files_the_first_wins_and_flags_override(both_see, plane):
    first = {"current-context": "mine", "users": [{"name": "u", "user": {"token": plane.token, "as": "first"}}]}
    second = nobody(plane, namespace="theirs")
    second["users"].append({"name": "u", "user": {"token": plane.token, "as": "second"}})
    second["contexts"].append({"name": "mine", "context": {"cluster": "test", "user": "u", "namespace": "mine"}})
    files = (None, first, second)
    assert both_see(*files) == ("first", "mine")
    assert both_see(*files, flags=["--context=test"]) == ("nobody", "theirs")
    assert both_see(*files, flags=["--user", "test", "-n", "other"]) == ("nobody", "other")
    assert both_see(*files, flags=["--kubeconfig", "kube/config-2", "--as", "jörg"]) == ("jörg", "theirs")


def test_impersonated_groups_count(plugin):
    plugin("list", "--as", "nobody", "--as-group", "a", "--as-group", "system:masters")
    assert "needs a user too" in plugin("list", "--as-group", "system:masters", code=2).err


@pytest.mark.parametrize("embedded", [True, False])
def test_client_certificates(both_see, plane, tmp_path, embedded):
    issued = plane.authority.issue_cert("client.test", common_name="carol")
    parts = {"client-certificate": issued.cert_chain_pems[0], "client-key": issued.private_key_pem}
    (tmp_path / "kube").mkdir()
    for name, pem in parts.items():
        pem.write_to_path(tmp_path / "kube" / name)
    data = {f"{name}-data": base64.b64encode(pem.bytes()).decode() for name, pem in parts.items()}
    assert both_see(plane.config(data if embedded else {name: name for name in parts})) == ("carol", "default")


def test_a_token_file_and_an_authority_beside_the_kubeconfig(both_see, plane, tmp_path, token, robot):
    (tmp_path / "kube").mkdir()
    (tmp_path / "kube" / "token").write_text(f"{token}\n")
    shutil.copy(plane.ca_file, tmp_path / "kube")
    assert both_see(plane.config({"tokenFile": "token"}, {"certificate-authority": "ca.crt"}))[0] == robot


def test_trust(both_see, plane, plugin):
    renamed = nobody(plane)
    renamed["clusters"][0]["cluster"]["tls-server-name"] = "api.cluster.test"
    both_see(renamed)
    assert "certificate" in plugin("list", "--tls-server-name", "other.test", code=2).err
    untrusting = plane.config({"token": plane.token, "as": "nobody"}, {"certificate-authority": None})
    both_see(untrusting, flags=["--insecure-skip-tls-verify=true"])
    assert "certificate verify failed" in plugin("list", "--kubeconfig", "kube/config-0", code=2).err
    both_see(untrusting, env={"SSL_CERT_FILE": str(plane.ca_file)})


def test_a_server_address_with_a_path_prefix(both_see, plane, proxy):
    proxy.prefix = "/k8s/clusters/c-1"
    both_see(nobody(plane), flags=["--server", f"{proxy.url}{proxy.prefix}/"])
    assert all(request.path.startswith(f"{proxy.prefix}/") for request in proxy.seen)


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url_is_used_whatever_no_proxy_says(both_see, plane, scheme):
    with tunnel(plane, scheme) as (port, greetings):
        config = nobody(plane)
        config["clusters"][0]["cluster"]["proxy-url"] = f"{scheme}://me:pw@127.0.0.1:{port}"
        both_see(config, env={"NO_PROXY": "*"})
    password = b"\x02me\x02pw" if scheme == "socks5" else base64.b64encode(b"me:pw")
    assert greetings[0] != greetings[-1] or scheme == "socks5"  # ours and kubectl's
    assert len(greetings) > 1
    assert all(password in each for each in greetings)


def test_the_proxy_of_the_environment_resolves_the_servers_name(both_see, plane):
    with tunnel(plane, "http") as (port, greetings):
        flags = ["--server", f"https://api.cluster.test:{plane.port}"]
        both_see(nobody(plane), flags=flags, env={"HTTPS_PROXY": f"127.0.0.1:{port}", "NO_PROXY": "other.test"})
    assert {b"Go-http-client" in each for each in greetings} == {True, False}


def test_basic_auth(both_see, plane, proxy):
    def log_in(request):
        if request.headers["Authorization"] == "Basic " + base64.b64encode("jörg:p:w".encode()).decode():
            request.headers.replace_header("Authorization", f"Bearer {plane.token}")

    proxy.intercept = log_in
    both_see(plane.config({"username": "jörg", "password": "p:w", "as": "nobody"}), flags=proxy.flags)


def test_base64_may_have_line_breaks(both_see, plane):
    authority = base64.encodebytes(plane.ca_file.read_bytes()).decode().replace("\n", "\r\n", 1)
    cluster = {"certificate-authority": None, "certificate-authority-data": authority}
    both_see(plane.config({"token": plane.token, "as": "nobody"}, cluster))


def test_faulty_entries_that_the_context_does_not_use_do_no_harm(both_see, plane, plugin):
    faulty = {"exec": {"env": [{"value": "x"}]}, "auth-provider": {}}
    unused = {"users": [{"name": "faulty", "user": faulty}, {"name": "empty"}], "clusters": None}
    both_see(nobody(plane), unused)
    result = plugin("list", "--user=faulty", env={"KUBECONFIG": f"kube/config-0{os.pathsep}kube/config-1"}, code=2)
    assert 'config-1: entry "faulty"' in result.err


@pytest.mark.parametrize(
    "answer",
    [
        '{"apiVersion": "%s", "kind": "ExecCredential", "status": {"token": "%s", "clientKeyData": null}}',
        "apiVersion: %s\nkind: ExecCredential\nstatus:\n  token: %s\n  expirationTimestamp: 2099-01-01T00:00:00Z\n",
    ],
    ids=["nulls", "YAML"],
)
def test_a_credential_plugin_may_print_and_stdin_may_be_closed(both_see, plane, tmp_path, token, robot, answer):
    user = credential_plugin(tmp_path, f"print({answer % (EXEC_VERSION, token)!r}); sys.exit()")
    assert both_see(plane.config(user), through=["sh", "-c", 'exec "$@" <&-', "sh"])[0] == robot


def test_a_credential_plugin_is_found_by_the_endings_of_pathext(plugin, plane, tmp_path):
    user = credential_plugin(tmp_path, f"status = {{'token': '{plane.token}'}}")
    (tmp_path / "kube" / "plugin").rename(tmp_path / "kube" / "plugin.cmd")
    (tmp_path / "kube" / "config").write_text(json.dumps(plane.config(user)))
    assert "can't be run" in plugin("list", "--kubeconfig=kube/config", code=2).err
    plugin("list", "--kubeconfig=kube/config", env={"PATHEXT": ".exe;.cmd"})


def test_a_redirect_is_followed(both_see, plane, proxy):
    proxy.intercept = lambda request: request.reply(307, b"", {"Location": plane.url + request.path})
    both_see(nobody(plane), flags=proxy.flags)


def test_no_redirect_takes_credentials_out_of_tls(plugin, proxy):
    proxy.intercept = lambda request: request.reply(307, b"", {"Location": proxy.url.replace("https", "http")})
    assert "307" in plugin("list", *proxy.flags, code=2).err


def test_six_429s_in_a_row_are_waited_out(both_see, plane, proxy):
    def is_busy(request):
        same = [each for each in proxy.seen if "/pods" in each.path and each.path == request.path]
        return 0 < len(same) <= 6 and request.reply(429, b"", {"Retry-After": "0"})

    proxy.intercept = is_busy
    both_see(nobody(plane), flags=proxy.flags)


def test_legacy_discovery_may_have_null_resources(cluster, plugin, proxy):
    cluster.define("Flock", "birds.example.com", short_names=["fl"])
    cluster.create(pod("p", owner=cluster.create(obj("Flock", "f", api_version="birds.example.com/v1"))))

    def as_an_old_server(request):
        request.headers.replace_header("Accept", "application/json")
        empty = {"kind": "APIResourceList", "groupVersion": "batch/v1", "resources": None}
        return request.path.partition("?")[0] == "/apis/batch/v1" and request.reply(200, empty)

    proxy.intercept = as_an_old_server
    assert cluster.kubectl("get", "fl/f", "-o", "name", *proxy.flags).stdout
    assert plugin("list", "fl/f", "-o", "name", *proxy.flags).out == "pod/p\n"


def test_a_credential_plugin_gets_its_environment_and_the_cluster(both_see, plane, tmp_path, token, robot):
    check = f"assert json.loads(os.environ['KUBERNETES_EXEC_INFO'])['spec']['cluster']['server'] == '{plane.url}'"
    user = credential_plugin(tmp_path, f"{check}\nstatus = {{'token': os.environ['THE_TOKEN']}}")
    user["exec"] |= {"provideClusterInfo": True, "env": [{"name": "THE_TOKEN", "value": token}]}
    assert both_see(plane.config(user))[0] == robot
    assert both_see(plane.config(user), flags=["--token", plane.token, "--as", "flag"])[0] == "flag"


def test_a_credential_plugin_can_prompt_while_our_output_is_piped(plugin, plane, cluster, tmp_path):
    user = credential_plugin(tmp_path, "print('Token?', file=sys.stderr, flush=True)\nstatus = {'token': input()}")
    (tmp_path / "kube" / "config").write_text(json.dumps(plane.config(user)))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{plane.token}\n".encode())
    with plugin.start("list", "--kubeconfig", "kube/config", stdin=terminal) as process:
        assert (process.communicate(timeout=60)[1].count(b"Token?"), process.returncode) == (1, 0)
    os.close(keyboard)
    os.close(terminal)


def test_a_credential_that_expires_in_mid_run_is_renewed(plugin, plane, proxy, tmp_path):
    token = f"'{plane.token}' if len(open('runs').read()) > 1 else 'stale'"
    body = f"open('runs', 'a').write('x')\nstatus = {{'token': {token}}}"
    config = plane.config(credential_plugin(tmp_path, body))
    (tmp_path / "kube" / "config").write_text(json.dumps(config))
    plugin("list", "--kubeconfig", "kube/config")
    assert (tmp_path / "runs").read_text() == "xx"

    credential_plugin(tmp_path, body.replace("}", ", 'expirationTimestamp': '2020-01-01T00:00:00Z'}"))
    plugin("list", "--kubeconfig", "kube/config", *proxy.flags)
    assert len((tmp_path / "runs").read_text()) == 2 + len(proxy.seen)


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ("sys.exit(3)", "failed with exit code 3"),
        ("print('hunter2'); sys.exit()", "did not print an ExecCredential"),
        ("status = {}", "neither a token nor a certificate"),
        ({"exec": {"apiVersion": EXEC_VERSION, "command": "absent-plugin", "installHint": "Get it."}}, "Get it."),
        ({"token": ["hunter2"]}, "Expected `str`"),
        ({"token": "hunter2\nmore"}, "can't be sent"),
        ({"tokenFile": "absent"}, "can't read"),
        ({}, "has no credentials"),
    ],
)
def test_without_credentials_nothing_is_sent_and_no_secret_is_shown(plugin, plane, proxy, tmp_path, user, message):
    (tmp_path / "kube").mkdir()
    config = plane.config(credential_plugin(tmp_path, user) if isinstance(user, str) else user)
    (tmp_path / "kube" / "config").write_text(json.dumps(config))
    result = plugin("list", "--kubeconfig", "kube/config", "-v", "10", *proxy.flags, code=2)
    assert message in result.err
    assert "hunter2" not in result.err + result.out
    assert proxy.seen == []


def test_in_a_pod_its_service_account_is_used(both_see, plane, tmp_path, token, robot):
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private_mounts, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace, in which to provide the service account's files")
    (account := tmp_path / "run" / "secrets" / "kubernetes.io" / "serviceaccount").mkdir(parents=True)
    for name, text in {"token": token, "namespace": "home", "ca.crt": plane.ca_file.read_text()}.items():
        (account / name).write_text(text)
    through = [*private_mounts, "sh", "-c", 'mount --bind run /var/run && exec "$@"', "sh"]
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port)}
    assert both_see(None, env=env, through=through) == (robot, "home")
    assert both_see(nobody(plane), env=env, through=through) == ("nobody", "home")
