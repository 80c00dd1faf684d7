"""A home folder with a `providers.toml`, and a server that has only a model list."""

import threading

from tests.support.server import POLL, LoopbackServer, Response


def write_providers(home, text):
    (home / "providers.toml").write_text(text, "utf-8")


class ModelList(LoopbackServer):
    """Holds its answer back until `ready` is set."""

    def __init__(self, *names, ready=True):
        super().__init__()
        self.response = Response(200, {"data": [{"id": name} for name in names]})
        self.asked = []
        self.ready = threading.Event()
        if ready:
            self.ready.set()

    def answer(self, exchange):
        self.asked.append((exchange.path, exchange.headers))
        while not self.ready.is_set():
            exchange.pause(POLL)
        exchange.send(self.response)
