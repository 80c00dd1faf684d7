"""What one call may use, and what the model is told when it has used more."""

from dataclasses import dataclass

from chat.files.file import MB
from chat.tools.files import MAX_RETURNED_BYTES, MAX_RETURNED_FILES


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float = 60
    memory: int = 1024 * MB  # of all its processes
    tasks: int = 64  # processes and threads
    disk: int = 256 * MB  # in each writable folder, besides the files that it is given
    entries: int = 10_000  # files and folders, in all of those
    output: int = 4 * MB
    given_bytes: int = 256 * MB
    given_files: int = 1_000
    # Of the files that come back:
    count: int = MAX_RETURNED_FILES
    file_bytes: int = 20 * MB
    total_bytes: int = MAX_RETURNED_BYTES


class Stopped(Exception):
    """The code was ended early. The message says why, and what to do about it."""


def too_long(limits: Limits) -> Stopped:
    return Stopped(
        f"it timed out after {limits.seconds:g} s. Do less in one call, and save the steps in files"
    )


def too_much_memory(limits: Limits) -> Stopped:
    return Stopped(
        f"it used more than {limits.memory // MB} MB of memory. "
        "Read fewer columns, or work in chunks"
    )


def too_many_tasks(limits: Limits) -> Stopped:
    return Stopped(f"it had more than {limits.tasks} processes and threads. Use fewer")


def too_many_entries(limits: Limits) -> Stopped:
    return Stopped(f"it made more than {limits.entries:,} files and folders. Make fewer")


def too_much_output(limits: Limits) -> Stopped:
    return Stopped(
        f"it printed more than {limits.output // MB} MB of output. "
        "Print a summary, or write to a file"
    )
