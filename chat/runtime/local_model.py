"""Gets this process's local model in the background, and keeps it running."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace

from django.core.exceptions import ImproperlyConfigured

from chat import conf
from chat.agent.notices import Notice, joined
from chat.providers.catalog import Provider, ProviderSettingError
from chat.providers.local import LocalModel, LocalModelError, LocalServer, obtain
from chat.providers.local.errors import AbandonedError, ReplacedError
from chat.providers.local.fetching import fetch_in_child
from chat.providers.local.model import is_on_disk
from chat.providers.profiles import PROFILES

logger = logging.getLogger(__name__)

STOP_SECONDS = 2


class Launch:
    """One try at downloading and loading a model, on a thread of its own."""

    def __init__(self, choice: str, say: Callable[[str], None]) -> None:
        self.model: LocalModel | None = None  # once it is on disk
        self.problem = ""
        self.outcome: Future[LocalServer] = Future()
        self.outcome.set_running_or_notify_cancel()  # or one who stops waiting would cancel it
        self._choice, self._say = choice, say
        self._server: LocalServer | None = None
        self._is_stopped = False
        self._folder, self._log = conf.home() / "models", conf.home() / "local-model.log"
        self._window = conf.context_window() or PROFILES["local"].window
        threading.Thread(target=self._run, name="local-model", daemon=True).start()

    @property
    def is_pending(self) -> bool:
        return not self.outcome.done()

    @property
    def is_ready(self) -> bool:
        return bool(self._server and self._server.is_running())

    def stop(self) -> None:
        self._is_stopped = True
        if self._server:
            self._server.stop()

    def _run(self) -> None:
        try:
            self.outcome.set_result(self._launch())
        except (AbandonedError, ReplacedError) as error:
            self.outcome.set_exception(error)
        except LocalModelError as error:
            self._fail(str(error))
        except Exception as error:
            logger.exception("The local model could not be started.")
            self._fail(repr(error))

    def _fail(self, cause: str) -> None:
        self.problem = joined(Notice("no_model"), cause, conf.how_to_set_a_key())
        self.outcome.set_exception(LocalModelError(self.problem))

    def _launch(self) -> LocalServer:
        if not is_on_disk(self._choice, self._folder):
            fetch_in_child(self._choice, self._folder, self._say, self._check_wanted)
        self.model = model = obtain(self._choice, self._folder, self._say)
        self._say(f"Loading {model.name} …")
        self._server = server = LocalServer(model, window=self._window, log=self._log)
        try:
            server.start()
        finally:
            if self._is_stopped:
                server.stop()
                raise AbandonedError
        return server

    def _check_wanted(self) -> None:
        if self._is_stopped:
            raise AbandonedError
        # A file that is being edited is no reason to throw gigabytes away.
        with suppress(ProviderSettingError, ImproperlyConfigured):
            default = conf.providers()[0]
            if (default.profile.name, default.model) != ("local", self._choice):
                raise ReplacedError


class LocalModelHost:
    """Starts a local model once, and again if that failed or it has died."""

    def __init__(self) -> None:
        # By AGENT_MODEL, which can change while a run still uses the model that it named.
        self._launches: dict[str, Launch] = {}
        self._lock = threading.Lock()

    @property
    def is_ready(self) -> bool:
        return any(launch.is_ready for launch in list(self._launches.values()))

    def latest(self, provider: Provider) -> Launch | None:
        return self._launches.get(provider.model)

    def model(self, provider: Provider) -> LocalModel | None:
        return launch.model if (launch := self.latest(provider)) else None

    def begin(self, provider: Provider, say: Callable[[str], None] = logger.info) -> Launch:
        """Returns at once. If one is under way or has succeeded, it is that one."""
        with self._lock:
            launch = self.latest(provider)
            if not (launch and (launch.is_pending or launch.is_ready)):
                launch = self._launches[provider.model] = Launch(provider.model, say)
            return launch

    async def connect(self, provider: Provider) -> Provider:
        """Wait for the model, on no thread. Returns the provider at its address."""
        server = await asyncio.wrap_future(self.begin(provider).outcome)
        name = server.model.name
        models = {name: provider.models.get(provider.model, {})}
        return replace(
            provider, base_url=server.base_url, api_key=server.api_key, model=name, models=models
        )

    def abandon(self) -> None:
        """End what is not ready yet, and with that the runs that wait for it."""
        for launch in list(self._launches.values()):
            if launch.is_pending:
                launch.stop()

    def stop(self) -> None:
        with self._lock:
            launches, self._launches = list(self._launches.values()), {}
        for launch in launches:
            launch.stop()
        wait([launch.outcome for launch in launches], STOP_SECONDS)
