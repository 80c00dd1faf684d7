"""How the packages that own no threads are handed a way to run blocking work."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

T = TypeVar("T")


class InThread(Protocol):
    """Such as `asyncio.to_thread`, or one of the runtime's pools."""

    def __call__(self, function: Callable[[], T], /) -> Awaitable[T]: ...
