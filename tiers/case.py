"""What every tier is given, and what it gives back."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from core.base_rates import filled
from core.coherence import allows, projected
from core.estimate import Estimates
from core.event import Event
from core.evidence import Evidence
from core.market import Listing, Quote
from core.parameters import Parameters
from core.pooling import Horizon, Opinion
from core.quotes import read_market
from core.recognition.detection import book_shape, event_shape
from core.shape import Kind, Shape
from core.table import NO_TABLE, Table


class Prices(Struct, frozen=True):
    """One venue's book, read. `markets` and `shape` cover the whole book, listed or not."""

    listing: Listing
    shape: Shape
    markets: Estimates
    quotes: tuple[Quote | None, ...]

    def for_outcomes(self, markets: Estimates) -> Estimates:
        """Estimates of the book's markets, rearranged as estimates of the event's outcomes."""
        estimates = []
        for tie in self.listing.ties:
            estimate = markets[tie.index] if tie else None
            estimates.append(estimate.flipped() if estimate and tie and tie.flipped else estimate)
        return tuple(estimates)

    def listed(self) -> set[int]:
        """The markets that the request asks about."""
        return {tie.index for tie in self.listing.ties if tie}

    def has_siblings(self) -> bool:
        """Whether markets left out of the request constrain the ones in it."""
        return self.shape.kind is not Kind.INDEPENDENT and len(self.listed()) < len(self.markets)

    def made_coherent(self, markets: Estimates, parameters: Parameters) -> Estimates:
        return projected(filled(self.shape, markets, parameters.base_rate), self.shape)


class Case(Struct, frozen=True):
    """An event with its evidence. `market` is Kalshi's book or the one sent with the request."""

    event: Event
    evidence: Evidence
    parameters: Parameters
    table: Table
    shape: Shape
    market: Prices | None
    polymarket: Prices | None

    @property
    def now(self) -> datetime | None:
        """The moment the question is asked as of."""
        return self.event.as_of or self.evidence.asked_at

    @property
    def resolves_at(self) -> datetime | None:
        """When the result should be known. Trading often closes days after that."""
        expected = self.evidence.kalshi.book.resolves_at if self.evidence.kalshi else None
        return min(filter(None, (expected, self.event.close_time)), default=None)

    @property
    def horizon(self) -> Horizon:
        now, end = self.now, self.resolves_at
        return Horizon.of(end - now if now and end else None)


class Move(Struct, frozen=True):
    """A tier's new estimates, a sentence on why, and the path if this tier now decides."""

    estimates: Estimates
    note: str
    path: str | None = None
    opinion: Opinion | None = None


# A tier returns `None` when it has nothing to add.
Tier = Callable[[Case, Estimates], Move | None]


def open_case(
    event: Event, evidence: Evidence, parameters: Parameters, table: Table = NO_TABLE
) -> Case:
    kalshi = _read(evidence.kalshi, event, parameters)
    quoted = _read(event.quoted, event, parameters)
    polymarket = _read(evidence.polymarket, event, parameters)
    # The live book is fresher than prices sent along, unless it prices fewer outcomes.
    market = quoted if _coverage(quoted) > _coverage(kalshi) else kalshi
    listing = evidence.kalshi or event.quoted or evidence.polymarket
    shape = _unless_refuted(event_shape(event, listing), listing.results() if listing else ())
    return Case(event, evidence, parameters, table, shape, market, polymarket)


def _read(listing: Listing | None, event: Event, parameters: Parameters) -> Prices | None:
    if listing is None:
        return None
    markets = tuple(read_market(market, parameters.quote) for market in listing.book.markets)
    if not any(markets):
        return None
    results = tuple(bool(e.p) if e and e.sigma == 0 else None for e in markets)
    shape = _unless_refuted(book_shape(listing.book, event), results)
    return Prices(listing, shape, markets, listing.quotes())


def _coverage(prices: Prices | None) -> int:
    if prices is None:
        return -1
    return sum(1 for tie in prices.listing.ties if tie and prices.markets[tie.index])


def _unless_refuted(shape: Shape, results: tuple[bool | None, ...]) -> Shape:
    if not results or allows(shape, results):
        return shape
    return Shape(Kind.INDEPENDENT, reason=f"the settled results rule out {shape.kind}")
