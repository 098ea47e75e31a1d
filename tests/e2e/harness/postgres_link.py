"""The network between a bot and its PostgreSQL, which a test can break at chosen moments."""

import contextlib
import select
import socket
import threading

_SYNC = b"S\0\0\0\4"  # The message that ends a statement's transaction.


class Link:
    """A loopback relay to `postgres`, at `url`. Use it in a `with`."""

    def __init__(self, postgres):
        self._listener, self._port = socket.create_server(("127.0.0.1", 0)), postgres.port
        self.url = postgres.url(port=self._listener.getsockname()[1])
        self.sprung = threading.Event()
        self.is_silent = False
        self._sockets, self._trap = [], (None, None)
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def cut(self):
        """Ends every connection."""
        for each in list(self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def lose_answer_to(self, text):
        """The next statement that holds `text` is committed, and its connection ends in place of the answer."""
        self._trap = (text.encode(), "answer")

    def lose_commit_of(self, text):
        """The next statement that holds `text` runs, and its transaction stays open: as if the sender froze there."""
        self._trap = (text.encode(), "commit")

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, client):
        with contextlib.suppress(OSError), client, socket.create_connection(("127.0.0.1", self._port)) as server:
            self._sockets += [client, server]
            lost = None
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data or (source is server and lost == "answer"):
                    return
                text, what = self._trap
                if source is client and text and text in data:
                    self._trap, lost = (None, None), what
                    data = data.removesuffix(_SYNC) if lost == "commit" else data
                    self.sprung.set()
                if not self.is_silent:
                    (server if source is client else client).sendall(data)
