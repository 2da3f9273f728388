"""Kalshi's replies. Rows are decoded one by one, so that a bad one spoils only itself."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

Price = Annotated[float, Meta(ge=0, le=1)]
Contracts = Annotated[float, Meta(ge=0, le=1e15)]
Strike = Annotated[float, Meta(ge=-1e300, le=1e300)]
Time = Annotated[datetime, Meta(tz=True)]


class _Identity(Struct, frozen=True, kw_only=True):
    """The least that keeps an outcome in its event when the rest cannot be read."""

    ticker: str
    event_ticker: str = ""
    yes_sub_title: str | None = None
    status: str | None = None
    result: str | None = None


class MarketRow(_Identity, frozen=True, kw_only=True):
    title: str | None = None
    subtitle: str | None = None
    rules_primary: str | None = None
    market_type: str | None = None
    settlement_bounds_type: str | None = None
    mve_collection_ticker: str | None = None
    yes_bid_dollars: Price | None = None
    yes_ask_dollars: Price | None = None
    last_price_dollars: Price | None = None
    yes_bid_size_fp: Contracts | None = None
    yes_ask_size_fp: Contracts | None = None
    volume_fp: Contracts | None = None
    volume_24h_fp: Contracts | None = None
    strike_type: str | None = None
    floor_strike: Strike | None = None
    cap_strike: Strike | None = None
    open_time: Time | None = None
    close_time: Time | None = None
    expected_expiration_time: Time | None = None
    settlement_ts: Time | None = None

    @property
    def is_informative(self) -> bool:
        return bool(self.result) or (self.yes_bid_dollars, self.yes_ask_dollars) != (None, None)


class EventRow(Struct, frozen=True):
    event_ticker: str
    title: str | None = None
    sub_title: str | None = None
    category: str | None = None
    mutually_exclusive: bool | None = None
    markets: list[Raw] | None = None


class EventReply(Struct, frozen=True):
    event: EventRow
    markets: list[Raw] | None = None


class EventsPage(Struct, frozen=True):
    events: list[Raw]


class MarketReply(Struct, frozen=True):
    market: Raw


class MarketsPage(Struct, frozen=True):
    markets: list[Raw]
    cursor: str | None = None


class Cutoff(Struct, frozen=True):
    market_settled_ts: Time


# Not strict, because prices and sizes arrive as decimal strings.
_MARKET = msgspec.json.Decoder(MarketRow, strict=False)
_IDENTITY = msgspec.json.Decoder(_Identity)
_EVENT = msgspec.json.Decoder(EventRow)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError)


def read_markets(raws: Iterable[Raw]) -> tuple[MarketRow, ...]:
    return tuple(row for raw in raws if (row := _read_market(raw)))


def read_events(raws: Iterable[Raw]) -> tuple[EventRow, ...]:
    return tuple(row for raw in raws if (row := _read_event(raw)))


def _read_market(raw: Raw) -> MarketRow | None:
    try:
        return _MARKET.decode(raw)
    except _UNREADABLE:
        pass
    try:
        return MarketRow(**msgspec.structs.asdict(_IDENTITY.decode(raw)))
    except _UNREADABLE:
        return None


def _read_event(raw: Raw) -> EventRow | None:
    try:
        return _EVENT.decode(raw)
    except _UNREADABLE:
        return None
