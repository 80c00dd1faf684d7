"""Makes a replay wait as the run did."""

from asyncio import sleep
from time import monotonic


class Pace:
    """At a `speed` of 1 the waits are the original ones. With none, there are none."""

    def __init__(self, speed: float | None) -> None:
        self._speed = speed
        self.restart()

    def restart(self) -> None:
        self._start = monotonic()

    async def reach(self, seconds: float) -> None:
        """Wait until this long after the restart, so that the time spent printing is not added."""
        if self._speed and (left := self._start + seconds / self._speed - monotonic()) > 0:
            await sleep(left)
