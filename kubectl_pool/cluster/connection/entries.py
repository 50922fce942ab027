"""The entries of a kubeconfig, with the fields of each that we use."""

import base64
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from kubectl_pool.core.errors import PoolError


class KubeconfigError(PoolError):
    """The kubeconfig and flags do not say how to connect."""


class Extension(Struct):
    """An entry of a cluster's `extensions`, which a credential plugin may be given."""

    name: str
    extension: Any = None


class Server(Struct, rename="kebab"):
    """A `cluster` entry of a kubeconfig: where the API server is, and how to trust it."""

    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] = []


class Variable(Struct):
    """An environment variable for a credential plugin."""

    name: str
    value: str = ""


class Exec(Struct, rename="camel"):
    """A credential plugin, which is a program that prints credentials."""

    command: str
    api_version: str
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = "IfAvailable"


class AuthProvider(Struct):
    """A user's `auth-provider`, the older way of getting a token."""

    name: str
    config: dict[str, str] = msgspec.field(default_factory=dict)


class User(Struct, rename="kebab"):
    """A `user` entry of a kubeconfig: credentials, and whom to impersonate."""

    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    username: str = ""
    password: str = ""
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, list[str]] = msgspec.field(default_factory=dict)


class Context(Struct):
    """A `context` entry of a kubeconfig, which names a cluster, a user and a namespace."""

    cluster: str = ""
    user: str = ""
    namespace: str = ""


def file_or_data(path: str, data: str) -> bytes:
    """Returns what a pair of fields such as `client-key` and `client-key-data` holds."""
    try:
        return Path(path).read_bytes() if path else base64.b64decode(re.sub(r"[\r\n]", "", data), validate=True)
    except OSError as error:
        raise KubeconfigError(f"can't read {path}: {error.strerror}") from None
    except ValueError:
        raise KubeconfigError("a certificate or a key in the kubeconfig is not valid base64") from None
