"""What the loop needs of a place to trade."""

from typing import Protocol

from core.trading.orders import Caps, Plan, Portfolio
from core.trading.run import Run
from core.trading.ticks import Receipt, Tick


class TradingVenue(Protocol):
    caps: Caps

    async def next_tick(self, run: Run) -> Tick | None:
        """Wait for the next tick, or give `None` when there will be no more."""

    async def submit(self, plan: Plan, before: Portfolio) -> Receipt:
        """Safe to repeat: after a kill, it is given the same plan again."""

    async def finish(self, ticket: tuple[str, ...]) -> None:
        """Say that the tick's fills are booked. Safe to repeat."""
