"""Starting and stopping the child process that serves a local model."""

import json
import os
import secrets
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from chat.providers.local.errors import LocalModelError, require_modules
from chat.providers.local.model import LocalModel

CHILD = Path(__file__).with_name("child.py")
START_TIMEOUT = 300.0  # seconds
LARGEST_LOG = 1_000_000  # bytes; a larger one is begun afresh at the next start

# What Python and llama.cpp need to find their libraries and devices. Keys can have any name,
# so we list what is passed on and not what is withheld.
_INHERITED = frozenset(
    {"PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "PYTHONHOME", "PYTHONUSERBASE"}
    | {"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}
    | {"SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "CUDA_PATH"}
)

# A process group of its own keeps the terminal's Ctrl-C from the child, so that we stop it
# after the runs that use it.
if sys.platform == "win32":
    CREATION_FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP
else:
    CREATION_FLAGS = 0


class LocalServer:
    """An OpenAI-style server on loopback. `base_url` is set by `start`, anew each time."""

    def __init__(self, model: LocalModel, *, window: int, log: Path) -> None:
        self.model = model
        self.window = window
        self.log = log
        self.base_url = ""
        self.api_key = secrets.token_urlsafe(32)
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Block until the server answers. A `stop` from another thread makes this raise."""
        if self.is_running():
            return
        self.stop()
        require_modules("xllamacpp")
        try:
            log_start = self._prepare_log()
            process = self._process = self._spawn()
        except OSError as error:
            raise LocalModelError(
                f"The local model's server could not be started ({error}). "
                f"Check that {self.log} can be written."
            ) from error
        try:
            address = self._await_address(process)
            if not address:
                raise LocalModelError(self._explain_failure(log_start))
        except BaseException:
            self.stop()
            raise
        self.base_url = f"{address}/v1"

    def is_running(self) -> bool:
        process = self._process
        return bool(self.base_url) and process is not None and process.poll() is None

    def stop(self) -> None:
        process, self._process, self.base_url = self._process, None, ""
        if process is not None:
            process.kill()  # it has nothing to save
            with suppress(OSError), process:  # closes the pipes, and waits
                pass

    def _prepare_log(self) -> int:
        """Return where this start's output will begin. Other processes may share the file."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            return log.truncate(0) if log.tell() > LARGEST_LOG else log.tell()

    def _spawn(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-P", str(CHILD)],  # -P keeps the script's folder off sys.path
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=_child_environment(),
                start_new_session=True,
                creationflags=CREATION_FLAGS,
            )

    def _await_address(self, process: subprocess.Popen[bytes]) -> str:
        """Return nothing if the child ended first."""
        assert process.stdin is not None
        assert process.stdout is not None
        settings = {"path": str(self.model.path), "window": self.window, "api_key": self.api_key}
        deadline = threading.Timer(START_TIMEOUT, process.kill)
        deadline.daemon = True
        deadline.start()
        try:
            process.stdin.write(json.dumps(settings).encode() + b"\n")
            process.stdin.flush()
            return process.stdout.readline().decode().strip()
        except (OSError, ValueError):  # a pipe broke, or `stop` closed it
            return ""
        finally:
            deadline.cancel()

    def _explain_failure(self, log_start: int) -> str:
        output = self.log.read_bytes()[log_start:].decode(errors="replace")
        return (
            f"The server for {self.model.name} did not start. {_advise(output)} "
            f"Its log is {self.log}."
        )


def _advise(output: str) -> str:
    if "ImportError: libgomp" in output:
        return "It needs OpenMP: install libgomp1 (on Fedora, libgomp)."
    if "ImportError" in output or "ModuleNotFoundError" in output:
        return "xllamacpp could not be loaded: install the [local] extra again."
    if "failed to allocate" in output:
        return "Memory ran out: choose a smaller model or a smaller AGENT_CONTEXT_WINDOW."
    if "failed to load model" in output:
        return (
            "The file is damaged, or too new for this xllamacpp: download it again, "
            "or set AGENT_MODEL to another."
        )
    return "It ended or took too long while loading: check that there is enough free memory."


def _child_environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name in _INHERITED}
    # An empty or relative entry would let the working directory supply modules.
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if absolute := [entry for entry in entries if Path(entry).is_absolute()]:
        environment["PYTHONPATH"] = os.pathsep.join(absolute)
    return environment
