"""Polymarket, through its Gamma API."""

from sources.polymarket.client import Polymarket

__all__ = ["Polymarket"]
