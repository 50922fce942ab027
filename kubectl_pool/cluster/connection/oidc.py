"""Renews the token of the `oidc` auth-provider as kubectl does. That is our only write to a kubeconfig."""

import base64
import io
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote_plus, urlencode

import msgspec
import urllib3
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from kubectl_pool.cluster.connection.entries import KubeconfigError, Server, User
from kubectl_pool.cluster.connection.kubeconfig import load_kubeconfig
from kubectl_pool.cluster.connection.transport import connection_pool, root_cause
from kubectl_pool.files.atomic import write_atomically
from kubectl_pool.files.documents import is_json
from kubectl_pool.files.errors import FileWriteError
from kubectl_pool.files.exiting import BEFORE_EXIT

T = TypeVar("T")
_CLOCK_SKEW = timedelta(seconds=10)
_LOCK_SECONDS = 10
_TIMEOUT_SECONDS = 30


class _Provider(msgspec.Struct):
    token_endpoint: str


class _Tokens(msgspec.Struct):
    id_token: str
    refresh_token: str | None = None


def id_token(config: Mapping[str, str], file: Path, user_name: str) -> tuple[str, datetime | None]:
    """Returns a token that has not expired, and when to ask again. `config` is what the file had at the start."""
    if _has_expired(config) and _has_expired(config := _config(file, user_name)):
        url = _token_endpoint(config)
        # A refresh token may be good only once, so the lock keeps two runs from spending the same one.
        with BEFORE_EXIT, _locked(file):
            if _has_expired(config := _config(file, user_name)):
                _check_that_tokens_can_be_stored(file, user_name)
                renewed = _renewed(config, url)
                write_atomically(str(file), [_with_tokens(file, user_name, renewed)])
                config = renewed
    return config["id-token"], _expiry(config["id-token"])


def _config(file: Path, user_name: str) -> dict[str, str]:
    written = load_kubeconfig(str(file)).users.get(user_name)
    if not (provider := written and written.read_as(User).auth_provider):
        raise KubeconfigError(f'user "{user_name}" no longer has an auth-provider in {file}')
    return provider.config


def _has_expired(config: Mapping[str, str]) -> bool:
    expiry = _expiry(config.get("id-token", ""))
    return not config.get("id-token") or (expiry is not None and expiry <= datetime.now(UTC))


def _expiry(token: str) -> datetime | None:
    """Returns when the token is as good as expired, or None if it does not say, which leaves that to the server."""
    with suppress(ValueError, LookupError, TypeError, OverflowError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return datetime.fromtimestamp(claims["exp"], UTC) - _CLOCK_SKEW
    return None


def _token_endpoint(config: Mapping[str, str]) -> str:
    if missing := [key for key in ("refresh-token", "idp-issuer-url", "client-id") if not config.get(key)]:
        raise KubeconfigError(f"the oidc token has expired, and can't be renewed without a {missing[0]}; log in again")
    discovery = config["idp-issuer-url"].removesuffix("/") + "/.well-known/openid-configuration"
    return _decoded(_request(config, discovery), _Provider).token_endpoint


def _renewed(config: Mapping[str, str], url: str) -> dict[str, str]:
    grant = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    client = {"client_id": config["client-id"], "client_secret": config.get("client-secret", "")}
    # Providers differ in where they take the client's name and secret, so kubectl tries both places.
    response = _request(config, url, grant, urllib3.make_headers(basic_auth=":".join(map(quote_plus, client.values()))))
    if response.status != 200:
        response = _request(config, url, grant | {key: value for key, value in client.items() if value})
    tokens = _decoded(response, _Tokens)
    return {"id-token": tokens.id_token, "refresh-token": tokens.refresh_token or config["refresh-token"]}


def _request(
    config: Mapping[str, str], url: str, form: Mapping[str, str] | None = None, headers: Mapping[str, str] = {}
) -> urllib3.BaseHTTPResponse:
    data = config.get("idp-certificate-authority-data", "")
    pool = connection_pool(Server(url, "" if data else config.get("idp-certificate-authority", ""), data), b"")
    try:
        if form is None:
            return pool.request("GET", url, timeout=_TIMEOUT_SECONDS, retries=urllib3.Retry(3, connect=0, read=0))
        headers = {**headers, "Content-Type": "application/x-www-form-urlencoded"}
        return pool.request("POST", url, body=urlencode(form), headers=headers, timeout=_TIMEOUT_SECONDS)
    except urllib3.exceptions.HTTPError as error:
        raise KubeconfigError(f"can't renew the oidc token at {url}: {root_cause(error)}") from None


def _decoded(response: urllib3.BaseHTTPResponse, shape: type[T]) -> T:
    problem = f"answered {response.status} {response.reason}"
    advice = "; log in again" if response.status in (400, 401) else ""
    try:
        if response.status == 200:
            return msgspec.json.decode(response.data, type=shape)
    except ValueError as error:
        problem = f"gave an answer that we can't use ({error})"
    raise KubeconfigError(f"can't renew the oidc token: its provider {problem}{advice}")


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    """Holds the lock file with which kubectl guards its own writes."""
    lock, deadline = Path(f"{file}.lock"), time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise FileWriteError(
                    f"can't renew the oidc token while {lock} exists; remove it if it is stale"
                ) from None
            time.sleep(0.1)
        except OSError as error:
            raise FileWriteError(f"can't renew the oidc token: can't write {lock}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _check_that_tokens_can_be_stored(file: Path, user_name: str) -> None:
    """Edits the file in memory and writes it back unchanged, so that we ask for no token which we could not keep."""
    _with_tokens(file, user_name, {})
    write_atomically(str(file), [file.read_bytes()])


def _with_tokens(file: Path, user_name: str, values: Mapping[str, str]) -> bytes:
    """Returns the file with the values in the user's auth-provider. It keeps its syntax and its comments."""
    content = file.read_bytes()
    text, yaml, stream = content.decode(json.detect_encoding(content)), YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 2**30
    try:
        document: Any = json.loads(text) if is_json(text) else yaml.load(text)
    except (ValueError, YAMLError):
        raise FileWriteError(f"can't write a renewed oidc token into {file}; run any kubectl command first") from None
    entry = next(each for each in document["users"] if each and each.get("name") == user_name)
    entry["user"]["auth-provider"]["config"].update(values)
    if is_json(text):
        stream.write(json.dumps(document, indent=4) + "\n")
    else:
        yaml.dump(document, stream)
    return stream.getvalue().encode()
