"""What a tool can ask to be told about its call."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from chat.agent.files import File


@dataclass(frozen=True, slots=True)
class ToolContext:
    """A parameter of this type is filled in for the tool, and the model never sees it.

    `files` are the branch's, oldest first, without those that a later one of its name replaced.
    """

    user: Any
    conversation_id: str
    files: Sequence[File] = ()
    load_files: Callable[[], Awaitable[Sequence[File]]] | None = field(
        default=None, repr=False, compare=False
    )

    async def with_files(self) -> "ToolContext":
        """The bytes are read only for a tool that may want them."""
        if self.load_files is None:
            return self
        return replace(self, files=await self.load_files(), load_files=None)
