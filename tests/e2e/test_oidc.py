"""The `oidc` auth-provider. The test's proxy is the identity provider too, and accepts only its newest token."""

import base64
import json
import signal
import time
from urllib.parse import parse_qsl

import pytest
import yaml

from tests.plugin import ROOT


def jwt(lifetime, serial=0):
    claims = json.dumps({"exp": int(time.time()) + lifetime, "serial": serial}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


class Provider:
    """Each refresh token is good once."""

    def __init__(self, plane, proxy):
        self.plane, self.url = plane, proxy.url
        self.id_token, self.renewals = jwt(-60), 0
        self.lifetime, self.rotates, self.takes_basic_auth = 3600, True, True
        self.refresh_token = "refresh-0"

    def __call__(self, request):
        if request.path == "/.well-known/openid-configuration":
            return request.reply(200, {"token_endpoint": f"{self.url}/token"})
        if request.path == "/token":
            return request.reply(*self._renew(request), {"Content-Type": "application/json"})
        if request.headers["Authorization"] != f"Bearer {self.id_token}":
            return request.reply(401)
        return request.headers.replace_header("Authorization", f"Bearer {self.plane.token}")

    def _renew(self, request):
        form = dict(parse_qsl(request.body.decode()))
        basic = request.headers["Authorization"] == "Basic " + base64.b64encode(b"cli:hunter2").decode()
        is_known = basic if self.takes_basic_auth else form.get("client_secret") == "hunter2"
        if not is_known or form["refresh_token"] != self.refresh_token:
            return 400, {"error": "invalid_grant"}
        self.renewals += 1
        self.id_token = jwt(self.lifetime, self.renewals)
        self.refresh_token = f"refresh-{self.renewals}" if self.rotates else self.refresh_token
        rotated = {"refresh_token": self.refresh_token} if self.rotates else {}
        return 200, {"access_token": "a", "id_token": self.id_token, **rotated}


@pytest.fixture
def provider(control_plane, proxy):
    proxy.intercept = Provider(control_plane, proxy)
    return proxy.intercept


@pytest.fixture
def kubeconfig(cluster, provider):
    config = {
        "idp-issuer-url": f"{provider.url}/",
        "idp-certificate-authority": str(provider.plane.ca_file),
        "client-id": "cli",
        "client-secret": "hunter2",
        "id-token": provider.id_token,
        "refresh-token": provider.refresh_token,
    }
    document = provider.plane.config({"auth-provider": {"name": "oidc", "config": config}}, {"server": provider.url})
    cluster.kubeconfig.write_text("# mine\n" + yaml.safe_dump(document))
    cluster.kubeconfig.chmod(0o600)
    return cluster.kubeconfig


@pytest.mark.parametrize("takes_basic_auth", [True, False])
def test_an_expired_token_is_renewed_once_and_nothing_else_is_changed(plugin, provider, kubeconfig, takes_basic_auth):
    provider.takes_basic_auth, old_token, before = takes_basic_auth, provider.id_token, kubeconfig.read_text()
    with plugin.start("list") as one, plugin.start("list") as other:
        assert (one.wait(60), other.wait(60)) == (0, 0)
    assert provider.renewals == 1
    expected = before.replace(old_token, provider.id_token).replace("refresh-0", "refresh-1")
    assert (kubeconfig.read_text(), kubeconfig.stat().st_mode & 0o777) == (expected, 0o600)
    assert [path.name for path in kubeconfig.parent.glob("*kubeconfig*")] == ["kubeconfig"]


@pytest.mark.parametrize(("rotates", "as_json"), [(True, False), (False, True)])
def test_we_and_kubectl_can_renew_in_turn(cluster, plugin, provider, kubeconfig, rotates, as_json):
    if as_json:
        kubeconfig.write_text(json.dumps(yaml.safe_load(kubeconfig.read_text())))
    provider.rotates = rotates
    for renewals, run in enumerate([lambda: plugin("list"), lambda: cluster.kubectl("get", "pods")] * 2, 1):
        run()
        assert provider.renewals == renewals
        kubeconfig.write_text(kubeconfig.read_text().replace(provider.id_token, jwt(-60)))


def test_a_refresh_token_is_not_spent_if_its_successor_could_not_be_kept(plugin, provider, kubeconfig):
    kubeconfig.chmod(0o400)
    assert "read-only" in plugin("list", code=2).err
    assert provider.renewals == 0


def test_a_refusal_by_the_provider_changes_nothing_and_shows_no_secret(plugin, provider, kubeconfig):
    provider.refresh_token, before = "another", kubeconfig.read_text()
    result = plugin("list", "-v=10", code=2)
    assert "log in again" in result.err
    assert ("hunter2" in result.err, "refresh-0" in result.err, kubeconfig.read_text()) == (False, False, before)


def test_a_valid_token_needs_no_second_reading_of_a_kubeconfig_in_a_pipe(plugin, provider, kubeconfig):
    expired, provider.id_token = provider.id_token, jwt(3600)
    plugin("list", "--kubeconfig=/dev/stdin", stdin=kubeconfig.read_text().replace(expired, provider.id_token).encode())


def test_ctrl_c_during_a_renewal_loses_no_token_and_leaves_no_lock(plugin, provider, kubeconfig, proxy):
    def interrupt(request):
        if request.path == "/token":
            process.send_signal(signal.SIGINT)
            process.stderr.readline()  # it prints a line break as it starts to exit
        return provider(request)

    proxy.intercept = interrupt
    with plugin.start("list", "--rules", ROOT / "rules") as process:
        assert process.wait(60) == 130
    assert ("refresh-1" in kubeconfig.read_text(), list(kubeconfig.parent.glob("*.lock"))) == (True, [])


def test_the_providers_certificate_is_checked(plugin, provider, kubeconfig):
    kubeconfig.write_text(kubeconfig.read_text().replace("idp-certificate-authority", "unused"))
    assert "certificate verify failed" in plugin("list", code=2).err
