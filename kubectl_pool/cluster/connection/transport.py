"""Opens connections to the API server: its address, TLS, and any proxy."""

import ipaddress
import os
import ssl
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from kubectl_pool.cluster.connection.entries import KubeconfigError, Server, file_or_data
from kubectl_pool.files.errors import FileWriteError

PARALLEL_REQUESTS = 8


def base_url(server: Server) -> Url:
    """Returns the server's URL. An address with no scheme is taken to be https, and never plain http."""
    url = _parsed(server.server, "the server address", "https")
    if url.scheme not in ("http", "https"):
        raise KubeconfigError(f'the server address must start with https://, not "{url.scheme}://"')
    return url._replace(auth=None, path=(url.path or "").rstrip("/"), query=None, fragment=None)


def connection_pool(server: Server, certificate_and_key: bytes) -> urllib3.PoolManager:
    url = base_url(server)
    options: dict[str, Any] = {"maxsize": PARALLEL_REQUESTS, "retries": False}
    if url.scheme == "https":
        options["ssl_context"] = _tls_context(server, certificate_and_key)
        options["server_hostname"] = server.tls_server_name or None
    if not (address := server.proxy_url or _proxy_from_environment(url)):
        return urllib3.PoolManager(**options)
    proxy = _parsed(address, "the proxy address", "http")
    if proxy.scheme in ("socks5", "socks5h"):
        from urllib3.contrib.socks import SOCKSProxyManager

        return SOCKSProxyManager(proxy._replace(scheme="socks5h").url, **options)  # as in Go, the proxy resolves names
    if proxy.scheme not in ("http", "https"):
        raise KubeconfigError(f'a proxy must be http, https or socks5, not "{proxy.scheme}"')
    if proxy.scheme == "https":  # kubectl trusts the cluster's authority for the proxy too
        options["proxy_ssl_context"] = context = _tls_context(server, b"")
        context.load_default_certs()
    headers = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth)) if proxy.auth else None
    return urllib3.ProxyManager(proxy._replace(auth=None).url, proxy_headers=headers, **options)


def root_cause(error: BaseException) -> str:
    """Returns the words of the error at the bottom of all that urllib3 has wrapped around it."""
    while inner := error.__cause__ or next((each for each in error.args if isinstance(each, BaseException)), None):
        error = inner
    return getattr(error, "strerror", None) or str(error)


def _parsed(address: str, what: str, default_scheme: str) -> Url:
    with suppress(LocationParseError):
        if (url := parse_url(address if "://" in address else f"{default_scheme}://{address}")).host:
            return url
    raise KubeconfigError(f"{what} is not a valid URL")


def _tls_context(server: Server, certificate_and_key: bytes) -> ssl.SSLContext:
    """Returns the TLS settings for the server.

    It avoids `ssl.create_default_context`, which from Python 3.13 on rejects older cluster CAs that kubectl accepts.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    authority = file_or_data(server.certificate_authority, server.certificate_authority_data)
    if server.insecure_skip_tls_verify:
        if authority:
            raise KubeconfigError("a cluster can't have both a certificate authority and insecure-skip-tls-verify")
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    elif authority:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError):
            raise KubeconfigError("the certificate authority is not a PEM certificate") from None
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the system's authorities, as in kubectl
    if certificate_and_key:
        # ssl takes a key only from a file, so there is one, private, for the length of this call.
        try:
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder, "client.pem")).write_bytes(certificate_and_key)
                context.load_cert_chain(file, password="")
        except ssl.SSLError:
            raise KubeconfigError("the client certificate and key are not a matching PEM pair") from None
        except OSError as error:
            raise FileWriteError(f"can't write a temporary file for the client key: {error.strerror}") from None
    return context


def _proxy_from_environment(url: Url) -> str | None:
    """Returns the proxy that kubectl would use. By Go's rules, loopback has none and NO_PROXY may hold networks."""
    host = (url.host or "").strip("[]")
    proxy = _variable(f"{url.scheme}_proxy")
    if not proxy or host == "localhost":
        return None
    exempt = ["127.0.0.0/8", "::1", *filter(None, map(str.strip, _variable("no_proxy").lower().split(",")))]
    port = url.port or (443 if url.scheme == "https" else 80)
    return None if any(_covers(entry.removesuffix(f":{port}"), host) for entry in exempt) else proxy


def _covers(entry: str, host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    return entry in ("*", host) or host.endswith("." + entry.removeprefix("*").removeprefix("."))


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")
