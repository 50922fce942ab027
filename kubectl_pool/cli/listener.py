"""Serves the probes and the metrics of a process that stays running, and nothing else."""

import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from kubectl_pool.core.errors import UsageError

Pages = Mapping[str, Callable[[], tuple[bool, str]]]
"""For each path, what returns whether all is well, and the text of the answer."""
_SILENT_SECONDS = 10


def serve(host: str, port: int, pages: Pages) -> int:
    """Answers in other threads for as long as the process lives. Returns the port, which for 0 is any free one."""

    class Handler(BaseHTTPRequestHandler):
        timeout = _SILENT_SECONDS
        error_message_format, error_content_type = "%(code)d\n", "text/plain"

        def do_GET(self) -> None:
            if (page := pages.get(self.path.partition("?")[0])) is None:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            is_well, text = page()
            self.send_response_only(HTTPStatus.OK if is_well else HTTPStatus.SERVICE_UNAVAILABLE)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode())

        def handle(self) -> None:
            with suppress(OSError):  # the client has gone
                super().handle()

        def log_message(self, *_: object) -> None:
            """Probes would fill the log."""

    class Server(ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise UsageError(f"can't listen on {host}:{port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_address[1]
