"""A proxy that tunnels every connection to the test's API server, whatever address it is asked for."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress


def _accept_connect(client):
    greeting = client.recv(4096)
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    return greeting


def _accept_socks(client):
    client.recv(4096)
    client.sendall(b"\x05\x02")  # it asks for a name and a password
    login = client.recv(4096)
    client.sendall(b"\x01\x00")
    client.recv(4096)
    client.sendall(b"\x05\x00\x00\x01" + bytes(6))
    return login


@contextmanager
def tunnel(plane, scheme):
    """Gives its port, and a list of what each client sent to log in."""
    greetings = []
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(plane.serving_pem)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", plane.port)) as server:
                client = serving.wrap_socket(self.request, server_side=True) if scheme == "https" else self.request
                greetings.append((_accept_socks if scheme == "socks5" else _accept_connect)(client))
                other = {server: client, client: server}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield listener.server_address[1], greetings
        finally:
            listener.shutdown()
