"""Prophet Arena's trading track, through its own SDK. Needs the extra `trading`."""

from sources.trading_arena.client import TradingArena

__all__ = ["TradingArena"]
