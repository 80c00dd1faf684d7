"""Keeps this process's local model running."""

import threading
from collections.abc import Callable
from dataclasses import replace

from chat import conf
from chat.agent.notices import Notice, joined
from chat.providers.catalog import Provider
from chat.providers.local import LocalModel, LocalModelError, LocalServer, obtain
from chat.providers.profiles import PROFILES


class LocalModelHost:
    """Starts the local model once, and again if it has died."""

    def __init__(self) -> None:
        self.model: LocalModel | None = None
        self.problem = ""
        self._server: LocalServer | None = None
        self._lock = threading.Lock()

    def start(self, provider: Provider, say: Callable[[str], None]) -> Provider:
        """Blocks while the model downloads and loads. Returns the provider at its address."""
        with self._lock:
            if not (self.model and self._server and self._server.is_running()):
                try:
                    self.model, self._server = self._launch(provider.model, say)
                except LocalModelError as error:
                    self.problem = joined(Notice("no_model"), str(error), conf.how_to_set_a_key())
                    raise LocalModelError(self.problem) from error
            self.problem = ""
            address, key = self._server.base_url, self._server.api_key
            name = self.model.name
            models = {name: provider.models.get(provider.model, {})}
            return replace(provider, base_url=address, api_key=key, model=name, models=models)

    def stop(self) -> None:
        if self._server:
            self._server.stop()
        self.model, self._server, self.problem = None, None, ""

    def _launch(self, choice: str, say: Callable[[str], None]) -> tuple[LocalModel, LocalServer]:
        model = obtain(choice, conf.home() / "models", say)
        say(f"Loading {model.name} …")
        window = conf.context_window() or PROFILES["local"].window
        server = LocalServer(model, window=window, log=conf.home() / "local-model.log")
        server.start()
        return model, server
