"""The engine: fetch the evidence, run the chain and record the answer, all by one deadline."""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from core.errors import LedgerError, SourceError
from core.event import Event
from core.evidence import Evidence, Failure
from core.forecast import Forecast
from core.market import Listing
from core.parameters import Parameters
from core.ports import Recorder, Venue
from core.version import __version__
from tiers.anchor import is_anchor
from tiers.chain import decide

T = TypeVar("T")

logger = logging.getLogger(__name__)

# Shares of the deadline by which fetching, and then storing, must have ended.
_FETCHED_BY, _STORED_BY = 0.8, 0.95


@dataclass(frozen=True, kw_only=True)
class Engine:
    parameters: Parameters
    deadline_s: float
    kalshi: Venue | None = None
    polymarket: Venue | None = None
    recorder: Recorder | None = None

    async def forecast(self, event: Event, *, seconds: float | None = None) -> Forecast:
        clock = asyncio.get_running_loop().time
        started, now = clock(), datetime.now(UTC)
        seconds = self.deadline_s if seconds is None else seconds
        evidence = await self._markets(event, now, by=started + _FETCHED_BY * seconds)
        forecast = Forecast(
            id=_new_id(),
            made_at=now,
            event=event,
            evidence=evidence,
            decision=decide(event, evidence, self.parameters),
            parameters_version=self._parameters_version,
            code_version=__version__,
            seconds=clock() - started,
            degraded=evidence.failures,
        )
        return await self._stored(forecast, by=started + _STORED_BY * seconds)

    @cached_property
    def _parameters_version(self) -> str:
        return self.parameters.version

    async def _markets(self, event: Event, now: datetime, *, by: float) -> Evidence:
        """Ask both venues at once, and do not wait for Polymarket if Kalshi leaves no doubt."""
        failures: list[Failure] = []

        async def ask(name: str, venue: Venue | None) -> Listing | None:
            listing = await _attempt(name, venue.find(event), by, failures) if venue else None
            if listing and listing.caveat:
                failures.append(Failure(name, listing.caveat))
            return listing

        # Of the two, only Kalshi can show its book as it stood at an earlier time.
        if self.polymarket is None or event.is_past(now):
            return Evidence(kalshi=await ask("kalshi", self.kalshi), failures=tuple(failures))
        second_opinion = asyncio.create_task(ask("polymarket", self.polymarket))
        try:
            kalshi = await ask("kalshi", self.kalshi)
            polymarket = None if kalshi and self._is_final(kalshi) else await second_opinion
        finally:
            second_opinion.cancel()
        return Evidence(kalshi=kalshi, polymarket=polymarket, failures=tuple(failures))

    def _is_final(self, listing: Listing) -> bool:
        return all(
            result is not None or (quote is not None and is_anchor(quote, self.parameters))
            for result, quote in zip(listing.results(), listing.quotes(), strict=True)
        )

    async def _stored(self, forecast: Forecast, *, by: float) -> Forecast:
        failures: list[Failure] = []
        if self.recorder is not None:
            await _attempt("ledger", self.recorder.record(forecast), by, failures)
        return replace(forecast, degraded=(*forecast.degraded, *failures)) if failures else forecast


async def _attempt(name: str, call: Awaitable[T], by: float, failures: list[Failure]) -> T | None:
    """The call's result by the time `by`, or `None` with the reason added to `failures`."""
    try:
        async with asyncio.timeout_at(by):
            return await call
    except TimeoutError:
        reason = "timed out"
    except SourceError as error:
        reason = error.reason
    except LedgerError as error:
        reason = str(error)
    except Exception as error:  # A fault of ours in one source must not cost the answer.
        logger.exception("%s failed unexpectedly", name)
        reason = f"unexpected {type(error).__name__}"
    failures.append(Failure(name, reason))
    return None


def _new_id() -> str:
    """Milliseconds in hex, then random digits: ids sort by time and never collide."""
    return f"{time.time_ns() // 1_000_000:011x}{secrets.token_hex(5)}"
