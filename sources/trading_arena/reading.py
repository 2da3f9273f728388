"""From the SDK's models, whose numbers are strings, to ours. Pure."""

from collections.abc import Sequence
from math import isfinite

from ai_prophet_core.client_models import FillData, MarketData, PortfolioResponse, PositionData
from msgspec.structs import replace

from core.errors import SourceError
from core.market import Book, Market, Quote
from core.trading.fees import FREE
from core.trading.orders import Order, Portfolio, Position
from core.trading.ticks import Board, Statement
from sources.kalshi.tickers import likely_event

SOURCE = "trading"


def to_board(market: MarketData) -> Board | None:
    """`None` if its quote makes no sense."""
    try:
        bid, ask = _number(market.quote.best_bid), _number(market.quote.best_ask)
    except SourceError:
        return None
    if not 0 <= bid <= ask <= 1:
        return None
    # The volume is in dollars, which is at most the number of contracts.
    volume = market.quote.volume_24h
    quote = Quote(bid, ask, volume_24h=volume if isfinite(volume) and volume >= 0 else None)
    book = Book(
        venue=market.market_id.rpartition(":")[0] or market.source or "",
        markets=(Market(market.short_label or "Yes", quote, market.market_id),),
        id=_event_of(market.market_id),
        title=market.question,
        rules=market.description or "",
        resolves_at=market.resolution_time if market.resolution_time.tzinfo else None,
    )
    return Board(book, FREE)


def to_statement(reply: PortfolioResponse) -> Statement:
    positions = {row.market_id: _position(row) for row in reply.positions if _number(row.shares)}
    return Statement(Portfolio(_number(reply.cash), positions), reply.total_fills)


def to_filled(orders: Sequence[Order], fills: Sequence[FillData]) -> tuple[Order, ...]:
    by_market = {fill.market_id: fill for fill in fills}
    return tuple(
        replace(order, shares=_number(fill.shares), price=_number(fill.price))
        for order in orders
        if (fill := by_market.get(order.market)) and _number(fill.shares) > 0
    )


def _position(row: PositionData) -> Position:
    entry = _number(row.avg_entry_price)
    is_yes = row.side.upper() == "YES"
    return Position(
        _event_of(row.market_id), "YES" if is_yes else "NO", _number(row.shares), entry, mark=entry
    )


def _event_of(market_id: str) -> str:
    venue, _, ticker = market_id.partition(":")
    return likely_event(ticker) if venue == "kalshi" else market_id


def _number(text: str) -> float:
    try:
        if isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise SourceError(SOURCE, "sent an amount that is no number")
