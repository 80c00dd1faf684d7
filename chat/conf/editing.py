"""What all changes to the settings' files share: may it be done, where, and the writing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.utils.translation import gettext as _

from chat import conf
from chat.files.settings import environment
from chat.files.settings.env_file import read_env, with_values
from chat.files.settings.rewriting import can_write, read_text, write_texts

MAX_VALUE_LENGTH = 8192


class Refused(Exception):
    """Nothing was changed. The message quotes no secret, and `field` names the argument."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True, slots=True)
class Source:
    """Where a value comes from. `name` is the variable's, if it is in one."""

    kind: Literal["setting", "environment", "file", "default"]
    name: str = ""
    path: Path | None = None

    @property
    def is_fixed(self) -> bool:
        return self.kind in ("setting", "environment")


def source_of(variable: str) -> Source:
    conf.live_files().refresh()
    if getattr(settings, variable, None) is not None:
        return Source("setting", variable)
    if environment.is_from_outside(variable):
        return Source("environment", variable)
    path = next((path for path in conf.env_files() if variable in _variables_in(path)), None)
    return Source("file" if path else "default", variable, path)


def read_only_reason() -> str:
    """Empty if the settings can be changed."""
    if not conf.env_files():
        return _("This project keeps its own settings, so they cannot be changed here.")
    for path in (conf.env_files()[-1], conf.providers_file()):
        if not can_write(path):
            return _cannot_write(path)
    return ""


def one_line(text: str, field: str) -> str:
    """What may be taken from a form."""
    if len(text := text.strip()) > MAX_VALUE_LENGTH:
        message = _("This is longer than %(most)s characters.") % {"most": MAX_VALUE_LENGTH}
        raise Refused(message, field)
    if not text.isprintable():
        raise Refused(_("This cannot hold a line break or an invisible character."), field)
    if "${" in text:
        raise Refused(_("Give the value itself. ${NAME} works only in the file."), field)
    return text


class Change:
    """New values of variables and new texts of files, which are written together."""

    def __init__(self) -> None:
        self.texts: dict[Path, str] = {}
        self._variables: dict[str, str] = {}

    def option(self, name: str) -> str:
        """As it will be."""
        return self._variables[name] if name in self._variables else conf.option(name)

    def set(self, name: str, value: str, field: str = "") -> None:
        """An empty value removes the variable."""
        if value == self.option(name):
            return
        if source_of(name).is_fixed:
            message = _(
                "%(name)s is set by the environment or in Django's settings. Change it there."
            )
            raise Refused(message % {"name": name}, field)
        self._variables[name] = value

    def write(self) -> None:
        texts = dict(self.texts)
        for name, value in self._variables.items():
            holders = [path for path in conf.env_files() if name in _variables_in(path)]
            # Removed from one file alone, it would get the value in the next.
            for path in (holders or conf.env_files()[-1:])[:1] if value else holders:
                texts[path] = with_values(texts.get(path, read_text(path)), {name: value})
        texts = {path: text for path, text in texts.items() if text != read_text(path)}
        for path in texts:
            if not can_write(path):
                raise Refused(_cannot_write(path))
        write_texts(texts)


@contextmanager
def changing() -> Iterator[Change]:
    """Writes at the end of the block, unless that raises."""
    if reason := read_only_reason():
        raise Refused(reason)
    files = conf.live_files()
    try:
        with files.locked():
            if files.unreadable:
                raise Refused(files.unreadable)
            yield (change := Change())
            change.write()
    except OSError as error:
        message = _("The settings could not be saved: %(reason)s")
        raise Refused(message % {"reason": error}) from None


def _variables_in(path: Path) -> set[str]:
    try:
        return set(read_env(path, Refused))
    except Refused:  # `conf.problems` tells of it
        return set()


def _cannot_write(path: Path) -> str:
    return _("%(path)s is read-only, so it cannot be changed here.") % {"path": path}
