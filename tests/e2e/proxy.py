"""A proxy in front of the real API server, to inject faults and to act at a chosen moment."""

import http.client
import json
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Exchange(BaseHTTPRequestHandler):
    """One request. The server's `intercept` returns true if it has dealt with it; else it is passed on."""

    protocol_version = "HTTP/1.1"

    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        if not self.server.intercept(self):
            self.stream() if self.is_watch else self.reply(*self.forward())
        self.close_connection = True

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = handle_any

    @property
    def is_write(self):
        return self.command != "GET" and "dryRun" not in self.path

    @property
    def is_watch(self):
        return "watch=true" in self.path

    def stream(self, lines=None, *, cut=False):
        """Answers a watch line by line: with these lines, or else with the API server's as they come."""
        with suppress(OSError, http.client.HTTPException):
            response = None if lines is not None else self._ask_server()[1]
            self.send_response(response.status if response else 200)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
            for line in response or lines:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            if not cut:
                self.wfile.write(b"0\r\n\r\n")
        return True

    def forward(self):
        link, response = self._ask_server()
        answer = response.status, response.read(), {"Content-Type": response.headers.get("Content-Type", "")}
        link.close()
        return answer

    def _ask_server(self):
        plane = self.server.plane
        link = http.client.HTTPSConnection("127.0.0.1", plane.port, context=self.server.trust)
        headers = {name: value for name, value in self.headers.items() if name != "Accept-Encoding"}
        link.request(self.command, self.path.removeprefix(self.server.prefix), self.body or None, headers)
        return link, link.getresponse()

    def reply(self, status, body=b"", headers=None, *, cut=False):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):  # the client may have been killed
            self.send_response(status)
            for name, value in {"Content-Length": len(body), "Connection": "close", **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if cut else body)
        return True

    def log_message(self, *_):
        pass


@contextmanager
def proxied(plane, pem=None):
    """Set `intercept` on the result, and give the plugin its `flags`. `seen` has every request."""
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(pem or plane.serving_pem)
    with ThreadingHTTPServer(("127.0.0.1", 0), Exchange) as server:
        server.socket = serving.wrap_socket(server.socket, server_side=True)
        server.plane, server.trust = plane, ssl.create_default_context(cafile=plane.ca_file)
        server.seen, server.intercept, server.prefix = [], lambda _: False, ""
        server.url = f"https://127.0.0.1:{server.server_port}"
        server.flags = ("--server", server.url)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
