"""Staying inside the arena's limit on submissions, with first answers at the front of the line."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from aiolimiter import AsyncLimiter

from jobs.arena.answers import seconds_until

# A missed window costs more than a 429, so this near its end a first answer does not wait.
URGENT = timedelta(minutes=10)
_BURST_SHARE = 1 / 6


class Pace:
    def __init__(self, a_minute: int) -> None:
        # A burst and the steady flow after it must fit in one minute together.
        burst = max(1.0, a_minute * _BURST_SHARE)
        self._limiter = AsyncLimiter(burst, 60 * burst / (a_minute - burst))
        self._one_other = asyncio.Lock()

    async def first_answer(self, closes_at: datetime) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout((closes_at - URGENT - datetime.now(UTC)).total_seconds()):
                await self._limiter.acquire()

    async def other(self, closes_at: datetime | None = None) -> None:
        """These line up one at a time, so a first answer never has more than one ahead of it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(closes_at and seconds_until(closes_at) / 2), self._one_other:
                await self._limiter.acquire()
