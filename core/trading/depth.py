"""An order book, seen from Yes. Prices are dollars per $1 contract and sizes are contracts."""

from msgspec import Struct


class Level(Struct, frozen=True, array_like=True):
    price: float
    size: float


class Depth(Struct, frozen=True, omit_defaults=True):
    """The orders resting on each side, best first. Buying No at 1 - p fills a Yes bid at p.

    `is_top_only` means that the venue showed its best prices and nothing behind them.
    """

    bids: tuple[Level, ...] = ()
    asks: tuple[Level, ...] = ()
    is_top_only: bool = False

    def flipped(self) -> "Depth":
        """The same book seen from No."""
        return Depth(_opposite(self.asks), _opposite(self.bids), self.is_top_only)


def _opposite(levels: tuple[Level, ...]) -> tuple[Level, ...]:
    return tuple(Level(round(1 - level.price, 6), level.size) for level in levels)
