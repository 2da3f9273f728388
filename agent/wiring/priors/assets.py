"""Wiring for asset prices: Yahoo first, then CoinGecko for coins."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from agent.wiring.parts import Parts
from core.errors import SourceError
from core.facts.assets import AssetFact, CoinPrices, YahooPrices
from core.facts.base import Need
from tiers.fetching.facts import Fetchers

Fetch = Callable[[Any], Awaitable[AssetFact | None]]

# How long Yahoo has to answer before CoinGecko is asked as well.
HEAD_START_S = 1.5


def fetchers(parts: Parts) -> Fetchers:
    settings = parts.settings
    found: dict[type[Need], Fetch] = {}
    if settings.uses("yahoo"):
        from sources.yahoo import Yahoo

        yahoo = Yahoo(parts.web, cache=settings.home / "yfinance", **settings.access("yahoo"))
        found[YahooPrices] = yahoo.prices
    if settings.uses("coingecko"):
        from sources.coingecko import CoinGecko

        key = settings.coingecko_key.get_secret_value() if settings.coingecko_key else None
        coins = CoinGecko(parts.web, key=key, **settings.access("coingecko")).prices
        found[CoinPrices] = _after(found[YahooPrices], coins) if found else coins
    return found


def _after(yahoo: Fetch, coingecko: Fetch) -> Fetch:
    """Yahoo's call is shared with its own need, which is where its failure is reported."""

    async def fetch(need: CoinPrices) -> AssetFact | None:
        with suppress(SourceError, TimeoutError):
            async with asyncio.timeout(HEAD_START_S):
                if await yahoo(need.instead_of):
                    return None
        return await coingecko(need)

    return fetch
