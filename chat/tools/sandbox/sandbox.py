"""This machine's sandbox: whether there is one, and running code in it."""

import platform
import shutil
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from chat.agent.notices import Notice
from chat.tools.sandbox.fonts import font_files
from chat.tools.sandbox.layout import FOLDER, MATPLOTLIB, Layout
from chat.tools.sandbox.limits import Limits
from chat.tools.sandbox.process import CannotStart, Outcome, execute
from chat.tools.sandbox.seccomp import MACHINES

PACKAGES = ("pandas", "matplotlib", "openpyxl")
PROBE = f"import importlib.util as u; print(all(map(u.find_spec, {PACKAGES})))"


class Unavailable(Exception):
    """The message is a notice that says what to install or allow."""


class Sandbox:
    def __init__(self, private: Iterable[Path], cache: Path) -> None:
        """Raises `Unavailable`. Only a trial shows whether the system allows namespaces."""
        if sys.platform != "linux" or platform.machine() not in MACHINES:
            raise Unavailable(Notice("sandbox_needs_linux"))
        if not (bwrap := shutil.which("bwrap")):
            raise Unavailable(Notice("sandbox_needs_bubblewrap"))
        if not all(map(find_spec, PACKAGES)):
            raise Unavailable(Notice("sandbox_needs_packages"))
        self._execute, self._cache = partial(execute, bwrap, Layout(private)), cache
        self._fonts: dict[str, bytes] = {}
        self._building = threading.Lock()
        try:
            trial = self._execute(PROBE, {}, Limits())
        except CannotStart as error:
            raise Unavailable(Notice("sandbox_refused", error=str(error)[-300:])) from error
        if (said := trial.stopped or trial.output.strip()) == "False":
            raise Unavailable(Notice("sandbox_needs_packages"))
        if said != "True":
            raise Unavailable(Notice("sandbox_refused", error=said[-300:]))

    def run(
        self,
        code: str,
        files: Mapping[str, bytes],
        limits: Limits,
        is_abandoned: Callable[[], bool] = lambda: False,
    ) -> Outcome:
        """`files` are by their paths in the working folder. It blocks, and raises `CannotStart`."""
        build = partial(self._execute, files={}, limits=Limits(), is_abandoned=is_abandoned)
        with self._building:
            self._fonts = self._fonts or font_files(self._cache, build)
        given = {f"{MATPLOTLIB}/{name}": data for name, data in self._fonts.items()}
        given |= {f"{FOLDER}/{name}": data for name, data in files.items()}
        return self._execute(code, given, limits, is_abandoned)
