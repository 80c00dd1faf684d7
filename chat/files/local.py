"""What a program on this computer attaches, in the form of an upload: a path, or a `File`."""

import os
from dataclasses import dataclass
from pathlib import Path

from chat.agent.files import File
from chat.agent.notices import Notice
from chat.files.file import Unusable

Attachable = File | str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class LocalUpload:
    source: Attachable

    @property
    def name(self) -> str:
        if isinstance(self.source, File):
            return self.source.name
        return Path(self.source).name or os.fspath(self.source)

    def read(self, size: int, /) -> bytes:
        """Its first `size` bytes. Raises `Unusable`."""
        if isinstance(self.source, File):
            return self.source.data[:size]
        try:
            if (path := Path(self.source)).is_dir():  # Windows would say "Permission denied"
                raise Unusable(Notice("file_is_folder"))
            with path.open("rb") as file:
                return file.read(size)
        except OSError as error:
            raise Unusable(Notice("file_not_opened", reason=error.strerror)) from None
        except ValueError as error:  # no path can hold some characters
            raise Unusable(Notice("file_not_opened", reason=error)) from None
