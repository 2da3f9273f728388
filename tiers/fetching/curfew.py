"""A time at which every wait for evidence ends early, because the process is stopping."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Curfew:
    def __init__(self) -> None:
        self._at = math.inf
        self._waits: dict[asyncio.Timeout, float] = {}

    @asynccontextmanager
    async def timeout_at(self, by: float) -> AsyncIterator[None]:
        """`asyncio.timeout_at` the loop time `by`, or the curfew if that comes first."""
        async with asyncio.timeout_at(min(by, self._at)) as wait:
            self._waits[wait] = by
            try:
                yield
            finally:
                del self._waits[wait]

    def impose(self, at: float) -> None:
        """End the waits under way, and all later ones, by the loop time `at`."""
        self._at = min(at, self._at)
        for wait, by in self._waits.items():
            if not wait.expired():
                wait.reschedule(min(by, self._at))


# One for the process, as is the signal that imposes it.
CURFEW = Curfew()
