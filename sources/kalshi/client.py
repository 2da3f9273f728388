"""Find the Kalshi event that a ticker or a question refers to."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from core.errors import SourceError
from core.event import Event
from core.labels import is_yes_no
from core.market import Book, Listing
from core.tying import tie
from sources.http import Upstream, Web
from sources.kalshi import tickers
from sources.kalshi.api import ARCHIVE, LIVE, Api
from sources.kalshi.reading import VENUE, Listed, to_book, to_question
from sources.kalshi.wire import EventRow

URL = "https://external-api.kalshi.com/trade-api/v2"
RPS = 20.0
ARCHIVE_PATIENCE_S = 2.0


class Kalshi:
    """Every method gives `None` if Kalshi has no such event, and may raise `SourceError`."""

    def __init__(self, web: Web, *, url: str | None = None, rps: float | None = None) -> None:
        self._api = Api(Upstream(web, VENUE, url or URL, rps=RPS if rps is None else rps))

    async def find(self, event: Event) -> Listing | None:
        """The whole event that the question's tickers name, tied to its outcomes."""
        if event.venue.strip().lower() not in ("", VENUE):
            return None
        market, parent = tickers.clean(event.market_ticker), tickers.clean(event.event_ticker)
        listed = await self._locate_either(market, parent)
        if listed is None:
            return None
        if not tickers.is_under(market, listed.ticker):
            market = next(filter(listed.row, (market, parent)), market)
        elif not listed.row(market) and is_yes_no(event.outcomes):
            return None  # A sibling's price would answer a different question.
        event = replace(event, market_ticker=market)
        if _may_lack_markets(event, listed):
            listed = await self._with_archive(listed)
        return tie(event, to_book(listed, market))

    async def book(self, ticker: str) -> Book | None:
        """The whole event, archived markets included, from its ticker or one of its markets'."""
        ticker = tickers.clean(ticker)
        listed = await self._whole(ticker)
        return to_book(listed, ticker) if listed else None

    async def describe(self, ticker: str) -> Event | None:
        """The question that an event or market ticker stands for."""
        ticker = tickers.clean(ticker)
        listed = await self._whole(ticker)
        return to_question(listed, ticker) if listed else None

    async def _whole(self, ticker: str) -> Listed | None:
        listed = await self._locate_either(ticker, "")
        return await self._with_archive(listed) if listed else None

    async def _locate_either(self, market: str, parent: str) -> Listed | None:
        """Either field may hold an event's ticker, a market's, or something else altogether."""
        listed = None
        if "-" in parent and tickers.is_under(market, parent):
            listed = await self._event(parent, holding=market)
        named = dict.fromkeys(filter(None, (market, parent)))
        for ticker in sorted(named, key=tickers.is_modern, reverse=True):
            listed = listed or await self._locate(ticker)
        if listed and not any(row.is_informative for row in listed.rows):
            raise SourceError(VENUE, "no market has readable prices")
        return listed

    async def _locate(self, ticker: str) -> Listed | None:
        """Asking for the likely event first makes the usual look-up a single call."""
        guess = tickers.likely_event(ticker)
        if guess != ticker:
            listed = await self._event(guess, holding=ticker)
            if listed and listed.row(ticker):
                return listed
        return await self._event(ticker) or await self._event_of_market(ticker)

    async def _event(self, ticker: str, *, holding: str = "") -> Listed | None:
        listed = await self._api.event(ticker)
        if listed and (not listed.rows or (holding and not listed.row(holding))):
            listed = listed.including(await self._api.markets_of(ARCHIVE, ticker))
        return listed if listed and listed.rows else None

    async def _event_of_market(self, ticker: str) -> Listed | None:
        for tier in (LIVE, ARCHIVE):
            row = await self._api.market(tier, ticker)
            if row is None:
                continue
            if row.mve_collection_ticker or not row.event_ticker:
                return None
            listed = await self._event(row.event_ticker, holding=ticker)
            if listed is None:
                siblings = await self._api.markets_of(tier, row.event_ticker)
                listed = Listed(EventRow(row.event_ticker)).including(siblings)
            return listed.including([row])
        return None

    async def _with_archive(self, listed: Listed) -> Listed:
        """Add markets that settled long ago. Live prices are not given up for their sake."""
        with suppress(SourceError, TimeoutError):
            async with asyncio.timeout(ARCHIVE_PATIENCE_S):
                cutoff = await self._api.cutoff()
                if cutoff is None or listed.opened_before(cutoff):
                    return listed.including(await self._api.markets_of(ARCHIVE, listed.ticker))
        return listed


def _may_lack_markets(event: Event, listed: Listed) -> bool:
    """Whatever is not named exactly may be an archived market, however like a live one it looks."""
    if is_yes_no(event.outcomes):
        return not listed.row(event.market_ticker)
    labels = {(row.yes_sub_title or "").strip().casefold() for row in listed.rows}
    return any(outcome.strip().casefold() not in labels for outcome in event.outcomes)
