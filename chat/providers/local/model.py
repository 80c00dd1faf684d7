"""From what the user chose to a model on disk: a file, a repository, or the default."""

import errno
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from chat.providers.local import store
from chat.providers.local.errors import HubRefusedError, LocalModelError
from chat.providers.local.progress import Progress
from chat.providers.local.source import HubModel

DEFAULT = HubModel("Qwen/Qwen3-1.7B-GGUF")
FALLBACK = HubModel("HuggingFaceTB/SmolLM3-3B")
# Holds the status with which the hub refused the default, so that later starts need no network.
REFUSAL_FILE = "default-refused.txt"


@dataclass(frozen=True)
class LocalModel:
    name: str
    path: Path
    notice: str = ""  # why this is not the model that was asked for
    thinks: bool = False  # whether thinking is on by default


def obtain(choice: str, folder: Path, say: Callable[[str], None]) -> LocalModel:
    """Return the chosen model, blocking to download it into `folder` the first time.

    `choice` is empty for the default, a .gguf file, or `owner/name[:QUANT or file name]`.
    """
    choice = choice.strip()
    try:
        if not choice:
            return _obtain_default(folder, say)
        if source := HubModel.parse(choice):
            return _describe(source.name, store.fetch(source, folder, say))
        return _open_file(choice)
    except OSError as error:
        raise _explain(error, folder) from error


def sources_of(choice: str) -> list[HubModel]:
    """What `obtain` may download for this choice."""
    if not (choice := choice.strip()):
        return [DEFAULT, FALLBACK]
    return [source] if (source := HubModel.parse(choice)) else []


def is_on_disk(choice: str, folder: Path) -> bool:
    """Whether `obtain` can do without the network."""
    if not (sources := sources_of(choice)):
        return True
    usable = sources if (folder / REFUSAL_FILE).exists() else sources[:1]
    return any(store.find(source, folder) for source in usable)


def progress_of(choice: str, folder: Path) -> Progress | None:
    return next(filter(None, (store.progress(each, folder) for each in sources_of(choice))), None)


def _obtain_default(folder: Path, say: Callable[[str], None]) -> LocalModel:
    refusal = folder / REFUSAL_FILE
    if refusal.exists() and store.find(FALLBACK, folder) and not store.find(DEFAULT, folder):
        return _obtain_fallback(refusal, folder, say)
    try:
        return _describe(DEFAULT.name, store.fetch(DEFAULT, folder, say))
    except HubRefusedError as error:
        refusal.write_text(f"HTTP {error.status}", encoding="utf-8")
    say(f"The model hub refused {DEFAULT.repository}. Trying {FALLBACK.name} instead.")
    return _obtain_fallback(refusal, folder, say)


def _obtain_fallback(refusal: Path, folder: Path, say: Callable[[str], None]) -> LocalModel:
    notice = (
        f"{FALLBACK.name} is answering because the model hub refused {DEFAULT.name} "
        f"({refusal.read_text(encoding='utf-8')}). To try again, delete {REFUSAL_FILE} from "
        "the models folder in AGENT_HOME and restart."
    )
    return replace(_describe(FALLBACK.name, store.fetch(FALLBACK, folder, say)), notice=notice)


def _open_file(choice: str) -> LocalModel:
    path = Path(choice)
    with suppress(RuntimeError):  # `~name` of an unknown user is reported as a missing file
        path = path.expanduser()
    path = path.absolute()
    if not path.is_file():
        raise LocalModelError(
            f"There is no model file at {path}. Set AGENT_MODEL to a .gguf file or to a hub "
            "repository (owner/name), or leave it empty for the default."
        )
    store.check_gguf(path)
    return _describe(path.stem, path)


def _describe(name: str, path: Path) -> LocalModel:
    # Other small models that can think, SmolLM3 among them, tend to think and never answer.
    return LocalModel(name, path, thinks="qwen3" in name.lower())


def _explain(error: OSError, folder: Path) -> LocalModelError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return LocalModelError(
            f"The disk that holds {folder} is full. Free some space, or move AGENT_HOME."
        )
    return LocalModelError(
        f"The model could not be read or saved ({error}). Check that the model and {folder} "
        "are accessible and that the disk has room."
    )
