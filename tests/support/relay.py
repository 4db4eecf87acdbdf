"""A network that can fail, between a controller and the tests' own PostgreSQL."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit


class Relay:
    def __init__(self, url):
        self._server_port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._server_port}/", f":{self._listener.getsockname()[1]}/")
        self._sockets = []
        self._flowing = threading.Event()
        self._trap = None
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def mend(self):
        self._refusing = False
        self._flowing.set()

    def hang(self):
        """Connections stay open, and nothing passes."""
        self._flowing.clear()

    def cut(self):
        self._refusing = True
        _end(self._sockets)

    def lose_answer(self, answer, *, after, stay_down):
        """Drop the connection in place of passing on `answer`, once the client has sent `after` on it."""
        self._trap = after, answer, stay_down

    @property
    def sprung(self):
        return self._trap is None

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self._refusing:
                    client.close()
                    continue
                pair, armed = (client, socket.create_connection(("127.0.0.1", self._server_port))), threading.Event()
                self._sockets += pair
                for source, sink in (pair, pair[::-1]):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(
                        target=self._pump, args=(source, sink, source is client, armed), daemon=True
                    ).start()

    def _pump(self, source, sink, from_client, armed):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if trap := self._trap:
                    if from_client and trap[0] in data:
                        armed.set()
                    elif not from_client and armed.is_set() and trap[1] in data:
                        self._trap = None
                        if trap[2]:
                            self.cut()
                        break
                self._flowing.wait()
                sink.sendall(data)
        self._flowing.wait()
        _end([source, sink])

    def close(self):
        self._flowing.set()
        _end([self._listener, *self._sockets])
        for each in (self._listener, *self._sockets):
            each.close()


def _end(sockets):
    for each in list(sockets):
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
