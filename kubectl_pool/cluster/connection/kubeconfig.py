"""Merges kubeconfig files and flags as kubectl does, to find the server, user and namespace. It writes nothing."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kubectl_pool.core.errors import PoolError
from kubectl_pool.files.documents import load_documents
from kubectl_pool.text.wording import did_you_mean

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
T = TypeVar("T")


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
    certificate_authority_data: bytes = b""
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
    client_certificate_data: bytes = b""
    client_key: str = ""
    client_key_data: bytes = b""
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


class _Named(Struct, Generic[T]):
    name: str = ""
    cluster: T | None = None
    user: T | None = None
    context: T | None = None


class _File(Struct, rename="kebab"):
    current_context: str = ""
    clusters: tuple[_Named[Server], ...] = ()
    users: tuple[_Named[User], ...] = ()
    contexts: tuple[_Named[Context], ...] = ()


@dataclass(frozen=True)
class Overrides:
    """What kubectl's connection flags say. A field that is empty overrides nothing in the kubeconfig."""

    kubeconfig: str = ""
    context_name: str = ""
    context: Context = field(default_factory=Context)
    server: Server = field(default_factory=Server)
    user: User = field(default_factory=User, repr=False)
    timeout: float | None = None


@dataclass(frozen=True)
class Connection:
    """The server, user and namespace that a command will use, once the kubeconfig and the flags are merged."""

    context: str
    server: Server
    user_name: str
    user: User = field(repr=False)
    namespace: str
    timeout: float | None


@dataclass
class Kubeconfig:
    """Several kubeconfig files merged. The first file to set a name, or the current context, wins."""

    current_context: str = ""
    clusters: dict[str, Server] = field(default_factory=dict)
    users: dict[str, User] = field(default_factory=dict, repr=False)
    contexts: dict[str, Context] = field(default_factory=dict)


def load_kubeconfig(explicit: str) -> Kubeconfig:
    merged = Kubeconfig()
    for path in _paths(explicit):
        file, folder = _read(path), path.absolute().parent
        merged.current_context = merged.current_context or file.current_context
        for cluster in file.clusters:
            merged.clusters.setdefault(cluster.name, _with_absolute_paths(cluster.cluster or Server(), folder))
        for user in file.users:
            merged.users.setdefault(user.name, _with_absolute_paths(user.user or User(), folder))
        for context in file.contexts:
            merged.contexts.setdefault(context.name, context.context or Context())
    return merged


def connection_for(flags: Overrides) -> Connection:
    config = load_kubeconfig(flags.kubeconfig)
    name = flags.context_name or config.current_context
    _check_exists("context", name, config.contexts)
    _check_exists("cluster", flags.context.cluster, config.clusters)
    _check_exists("user", flags.context.user, config.users)
    context = _overridden(config.contexts.get(name, Context()), flags.context)
    server = _server(config.clusters.get(context.cluster, Server()), flags.server)
    user = _overridden(config.users.get(context.user, User()), flags.user)
    if flags.user.token:
        user = replace(user, token_file="")

    in_a_pod = _pod_server() is not None
    if not server.server:
        if name or not (address := _pod_server()):
            where = f'context "{name}" has no server' if name else "no kubeconfig with a current context was found"
            raise KubeconfigError(f"{where}; pass --kubeconfig or --context, or read saved files with --snapshot")
        name = "in-cluster"
        server = _server(Server(address, str(SERVICE_ACCOUNT / "ca.crt")), flags.server)
        user = _overridden(User(token_file="" if flags.user.token else str(SERVICE_ACCOUNT / "token")), flags.user)
    namespace = context.namespace or (_pod_namespace() if in_a_pod else "") or "default"
    return Connection(name, server, context.user, user, namespace, flags.timeout)


def _paths(explicit: str) -> Iterator[Path]:
    """Yields the kubeconfig files to read. A missing file is an error only if `--kubeconfig` names it."""
    if explicit:
        yield Path(explicit)
        return
    listed = os.environ.get("KUBECONFIG") or str(Path.home() / ".kube" / "config")
    yield from filter(Path.exists, map(Path, filter(None, listed.split(os.pathsep))))


def _read(path: Path) -> _File:
    try:
        documents = load_documents(str(path), path.read_bytes())
        return msgspec.convert(documents[0], _File) if documents else _File()
    except OSError as error:
        raise KubeconfigError(f"kubeconfig {path}: {error.strerror}") from None
    except msgspec.ValidationError as error:
        raise KubeconfigError(f"kubeconfig {path}: {error}") from None


Entry = TypeVar("Entry", Server, User, Context)


def _with_absolute_paths(section: Entry, folder: Path) -> Entry:
    """Resolves the entry's paths against the folder of its file. A command with no slash is left for PATH."""
    for name in ("certificate_authority", "client_certificate", "client_key", "token_file"):
        if path := getattr(section, name, ""):
            setattr(section, name, str(folder / path))
    if isinstance(section, User) and section.exec and Path(section.exec.command).name != section.exec.command:
        section.exec.command = str(folder / section.exec.command)
    return section


def _check_exists(what: str, name: str, entries: Collection[str]) -> None:
    if name and name not in entries:
        raise KubeconfigError(f'{what} "{name}" does not exist in the kubeconfig{did_you_mean(name, entries)}')


def _overridden(section: Entry, flags: Entry) -> Entry:
    return replace(section, **{name: value for name, value in msgspec.structs.asdict(flags).items() if value})


def _server(configured: Server, flags: Server) -> Server:
    """Applies the flags to a cluster entry.

    A flag about trust replaces all that the file says about trust, and a new address drops the old TLS server name.
    """
    if flags.insecure_skip_tls_verify or flags.certificate_authority:
        configured = replace(
            configured, insecure_skip_tls_verify=False, certificate_authority="", certificate_authority_data=b""
        )
    if flags.server:
        configured = replace(configured, tls_server_name="")
    return _overridden(configured, flags)


def _pod_server() -> str | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port and (SERVICE_ACCOUNT / "token").is_file()):
        return None
    return f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"


def _pod_namespace() -> str:
    file = SERVICE_ACCOUNT / "namespace"
    return os.environ.get("POD_NAMESPACE") or (file.read_text().strip() if file.is_file() else "")
