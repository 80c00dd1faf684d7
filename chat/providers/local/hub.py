"""The model hub: listing a repository and downloading its files, with failures put into words."""

import errno
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from huggingface_hub import HfApi, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from chat.agent.notices import Notice
from chat.providers.local.errors import HubRefusedError, LocalModelError

PATIENCE = 10.0  # seconds
REFUSALS = (401, 403, 404, 410, 451)

T = TypeVar("T")


@dataclass(frozen=True)
class Repository:
    api: HfApi
    name: str
    revision: str | None  # pinned, so that all files come from one commit
    sizes: dict[str, int | None]

    @classmethod
    def open(cls, name: str) -> Self:
        # The client reads HF_ENDPOINT only when imported, which can be before `.env` is loaded.
        api = HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)
        with _explained(api, name):
            info = _promptly(lambda: api.model_info(name, files_metadata=True, timeout=PATIENCE))
        return cls(api, name, info.sha, {file.rfilename: file.size for file in info.siblings or []})

    def measure(self, file: str) -> int:
        """Return a file's size in bytes. Some mirrors leave it out of the listing."""
        if size := self.sizes[file]:
            return size
        url = hf_hub_url(self.name, file, revision=self.revision, endpoint=self.api.endpoint)
        with _explained(self.api, self.name):
            return self.api.get_hf_file_metadata(url=url, timeout=PATIENCE).size or 0

    def download(self, file: str, folder: Path) -> Path:
        """Download one file, with a progress bar if standard error is a terminal."""
        with _explained(self.api, self.name):
            self.api.hf_hub_download(self.name, file, revision=self.revision, local_dir=folder)
        return folder / file


def _promptly(ask: Callable[[], T]) -> T:
    """Put one deadline on a whole request.

    A socket's timeout leaves out DNS and starts afresh for each of a host's addresses, which adds
    up to minutes behind a firewall that drops packets. An executor's thread would delay our exit.
    """
    answer: Future[T] = Future()

    def run() -> None:
        try:
            answer.set_result(ask())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return answer.result(PATIENCE)


@contextmanager
def _explained(api: HfApi, repository: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError as error:
        raise LocalModelError(
            f"{repository} is not a valid repository name. Check AGENT_MODEL."
        ) from error
    except Exception as error:  # the client lets through the errors of each of its transports
        if (isinstance(error, OSError) and error.filename) or _is_disk_full(error):
            raise
        status = _find_status(error)
        if status in REFUSALS:
            raise HubRefusedError(repository, status) from error
        cause = f"HTTP {status}" if status else str(error).partition("\n")[0] or "no answer"
        raise LocalModelError(
            Notice("download_failed", name=repository, address=api.endpoint, cause=cause)
        ) from error


def _is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _find_status(error: BaseException | None) -> int:
    # A download reports a refusal as a missing file, with the response in its cause.
    while error is not None and not isinstance(error, HfHubHTTPError):
        error = error.__cause__
    return error.response.status_code if error else 0
