"""Keeps this process in step with the `.env` files and `providers.toml`.

Each use looks at the files' times and sizes. While an edit is faulty, what last worked is used.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

from chat.files.settings import environment
from chat.files.settings.reading import Stamp, stamp
from chat.providers.catalog import Provider, ProviderSettingError
from chat.providers.configured import Option, known_providers, read_providers, variables
from chat.providers.provider_file import Entry, read_entries

logger = logging.getLogger(__name__)

READ_WAIT_SECONDS = 2
WRITE_WAIT_SECONDS = 10


class LiveFiles:
    def __init__(self, providers_file: Path, env_files: tuple[Path, ...]) -> None:
        self._path, self._env_files = providers_file, env_files
        self._lock = threading.RLock()
        self._file_lock = FileLock(providers_file.with_name("settings.lock"), mode=0o600)
        self.stamps: list[Stamp] | None = None
        self._entries: dict[str, Entry] | None = None
        self._providers: list[Provider] = []
        self._worked_at: list[Stamp] | None = None  # the stamps that gave `_providers`
        self._inputs: object = None
        self.unreadable = ""  # why the files cannot be read
        self._unusable = ""  # why what they say gives no providers

    @property
    def problem(self) -> str:
        return self.unreadable or self._unusable

    def refresh(self) -> None:
        with self._lock:
            if self.stamps == self._stamp_files():
                return
            # A change can span files, and half of it could send a key to the wrong address.
            with ExitStack() as held:
                if Path(self._file_lock.lock_file).exists():
                    with suppress(OSError):  # a read-only folder, or a writer that hangs
                        held.enter_context(self._file_lock.acquire(READ_WAIT_SECONDS))
                self._read()

    def entries(self) -> dict[str, Entry]:
        self.refresh()
        if self._entries is None:
            raise ProviderSettingError(self.unreadable)
        return self._entries

    def providers(self, option: Option, window: Callable[[], int | None]) -> list[Provider]:
        with self._lock:
            entries = self.entries()
            values = {name: option(name) for name in variables(entries)}
            # Each turn asks, and working them out costs more than seeing that nothing changed.
            if (inputs := (values, self.stamps)) != self._inputs:
                try:
                    self._providers = read_providers(option, entries, self._path, window())
                    self._worked_at, self._unusable = self.stamps, ""
                except (ProviderSettingError, ImproperlyConfigured) as error:
                    if self._worked_at in (None, self.stamps):  # no edit is to blame
                        raise
                    self._unusable = warn_of(error)
                self._inputs = inputs
            return list(self._providers)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Nobody else writes meanwhile, and nobody reads a half-made change."""
        with self._lock, self._file_lock.acquire(WRITE_WAIT_SECONDS):
            self._read()
            yield
            self._read()

    def _stamp_files(self) -> list[Stamp]:
        return [stamp(path) for path in (self._path, *self._env_files)]

    def _read(self) -> None:
        self.stamps, self._inputs = self._stamp_files(), None
        try:
            entries = read_entries(self._path)
            known_providers(lambda name: "", self._path, entries)  # checks their profiles
            if self._env_files:
                environment.reload(self._env_files, ProviderSettingError)
            self._entries, self.unreadable = entries, ""
        except ProviderSettingError as error:
            self.unreadable = str(error) if self._entries is None else warn_of(error)


def warn_of(error: Exception) -> str:
    logger.warning("%s The settings from before this edit stay in force.", error)
    return str(error)
