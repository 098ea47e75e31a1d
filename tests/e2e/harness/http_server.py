"""A threaded HTTP/1.1 server on loopback that can misbehave on request. It knows no model API."""

import contextlib
import http.client
import socket
import threading
import traceback
from dataclasses import dataclass

from .script import CUT, STALL, Gate


@dataclass
class Connection:
    socket: socket.socket
    closed: bool = False

    def shut(self):
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


@dataclass
class HttpRequest:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes
    connection: Connection


class TcpServer:
    """Calls `serve(connection)` on a thread for each connection. `faults` holds the tracebacks of those that threw."""

    def __init__(self, serve):
        self.connections, self.faults = [], []
        self.closing = threading.Event()
        self._serve = serve
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port = self._listener.getsockname()[1]
        self._threads = [threading.Thread(target=self._accept, daemon=True)]
        self._threads[0].start()

    def hang_up(self):
        """Closes every connection, as a server does with idle ones."""
        for connection in list(self.connections):
            connection.shut()

    def stop_listening(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.closing.set()
        self.stop_listening()
        self._threads[0].join()
        self._listener.close()
        self.hang_up()
        for thread in self._threads:
            thread.join(timeout=5)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection = Connection(self._listener.accept()[0])
                connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections.append(connection)
                self._threads.append(threading.Thread(target=self._run, args=(connection,), daemon=True))
                self._threads[-1].start()

    def _run(self, connection):
        try:
            self._serve(connection)
        except OSError:
            pass  # Clients are killed, and refuse certificates, on purpose.
        except Exception:
            self.faults.append(traceback.format_exc())
        finally:
            connection.socket.close()
            connection.closed = True


def read_request(stream, connection):
    """The next request, or None if the client hung up before it was whole."""
    line = stream.readline()
    if not line.endswith(b"\n"):
        return None
    method, target, _version = line.decode("ascii").split(" ")
    headers = http.client.parse_headers(stream)
    length = int(headers.get("Content-Length", 0))
    body = stream.read(length)
    return HttpRequest(method, target, headers, body, connection) if len(body) == length else None


class HttpServer(TcpServer):
    """Answers each `HttpRequest` with the `Raw` that `respond` gives. `tls` is an `ssl.SSLContext`."""

    def __init__(self, respond, tls=None):
        self._respond, self._tls = respond, tls
        super().__init__(self._converse)

    def _converse(self, connection):
        if self._tls:
            connection.socket = self._tls.wrap_socket(
                connection.socket, server_side=True, do_handshake_on_connect=False
            )
            connection.socket.do_handshake()
        with connection.socket.makefile("rb") as stream:
            while (request := read_request(stream, connection)) and self._send(connection, self._respond(request)):
                pass

    def _send(self, connection, response):
        """Returns whether the connection can take another request."""
        send = connection.socket.sendall
        framed = response.status is not None
        if framed:
            lines = [f"HTTP/1.1 {response.status} {http.client.responses.get(response.status, 'Status')}"]
            lines += [f"{name}: {value}" for name, value in response.headers.items()]
            send("\r\n".join([*lines, "Transfer-Encoding: chunked", "", ""]).encode())
        # The end of the body goes out with its last piece, as it does from a server that has no more to say.
        pending = b""
        for piece in response.pieces:
            if pending:
                send(pending)
                pending = b""
            if piece is CUT:
                return False
            if piece is STALL:
                connection.socket.recv(1)
                return False
            if isinstance(piece, Gate):
                piece.arrivals.append(connection)
                while not piece.released.wait(0.02):
                    if self.closing.is_set():
                        return False
            elif piece:
                pending = b"%x\r\n%b\r\n" % (len(piece), piece) if framed else piece
        send(pending + b"0\r\n\r\n" if framed else pending)
        return framed and response.headers.get("Connection") != "close"
