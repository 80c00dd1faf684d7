"""The folder of downloaded models.

Each model has a folder of its own, which appears by one rename once the model is complete.
Until then the work lies beside it, under the same name with `.partial` added.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from chat.providers.local.errors import LocalModelError, require_modules
from chat.providers.local.progress import Progress, read_progress
from chat.providers.local.source import HubModel


def find(source: HubModel, folder: Path) -> Path | None:
    """Return the model's file, or the first of its parts, if it is complete."""
    return min((folder / source.folder_name).absolute().glob("*.gguf"), default=None)


def fetch(source: HubModel, folder: Path, say: Callable[[str], None]) -> Path:
    if path := find(source, folder):
        return path
    # The server is included, so that nobody downloads gigabytes that they cannot run.
    require_modules("xllamacpp", "huggingface_hub", "gguf", "numpy")
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(source, folder, say):
        return find(source, folder) or _install(source, folder, say)


def progress(source: HubModel, folder: Path) -> Progress | None:
    """Of the download that is under way, in whichever process."""
    if found := read_progress(_partial(source, folder) / "download"):
        try:
            with _file_lock(source, folder).acquire(blocking=False):
                return None  # nobody has the lock, so these are the remains of an earlier one
        except OSError:  # which `Timeout` is
            return found
    return None


def discard_incomplete(source: HubModel, folder: Path) -> None:
    """Delete half-written files, which no later try can use, unless another process is at work."""
    if (partial := _partial(source, folder)).exists():
        with suppress(OSError), _file_lock(source, folder).acquire(blocking=False):
            for file in list(partial.rglob("*.incomplete")):
                file.unlink()


def check_gguf(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise LocalModelError(
                f"{path.name} is not a GGUF file. Download it again, or set AGENT_MODEL to "
                "another .gguf file or to a hub repository (owner/name)."
            )


def _partial(source: HubModel, folder: Path) -> Path:
    return (folder / f"{source.folder_name}.partial").absolute()


def _file_lock(source: HubModel, folder: Path) -> BaseFileLock:
    return FileLock(folder / f"{source.folder_name}.lock")


@contextmanager
def _lock(source: HubModel, folder: Path, say: Callable[[str], None]) -> Iterator[None]:
    lock = _file_lock(source, folder)
    try:
        lock.acquire(timeout=0.2)  # one who looks at the progress has it for a moment
    except Timeout:
        say(f"Waiting for another process that is downloading {source.name}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _install(source: HubModel, folder: Path, say: Callable[[str], None]) -> Path:
    from chat.providers.local.download import download_model

    home = (folder / source.folder_name).absolute()
    partial = _partial(source, folder)
    files = download_model(source, partial / "download", say)
    ready = partial / "ready"
    shutil.rmtree(ready, ignore_errors=True)
    ready.mkdir()
    try:
        for file in files:
            check_gguf(file.replace(ready / file.name))
        # The folder can be there without a model, when someone deleted only the file.
        shutil.rmtree(home, ignore_errors=True)
        ready.rename(home)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return home / files[0].name
