"""Kalshi's public market data."""

from sources.kalshi.client import Kalshi

__all__ = ["Kalshi"]
