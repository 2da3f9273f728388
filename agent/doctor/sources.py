"""Whether each data source answers one small, free request."""

import time
from collections.abc import Awaitable
from importlib import import_module

from msgspec import Raw, Struct

from agent.doctor.findings import Check, Status, Verdict
from agent.wiring.parts import Parts
from agent.wiring.priors import facts_stage
from agent.wiring.priors.briefing import readers
from core.facts.assets import CoinPrices, YahooPrices
from core.facts.base import Need
from core.facts.briefing import FilingsNeed, FilmNeed, PostsNeed
from sources.http import Upstream


class Get(Struct, frozen=True):
    """A path under the `URL` of `module`. The query parameter `key` carries `<source>_key`."""

    module: str
    path: str
    params: dict[str, str] = {}
    key: str = ""


# A `Need` goes through the source's own client, so it also tries its key and its parsing.
PROBES: dict[str, Get | Need] = {
    "kalshi": Get("sources.kalshi.client", "historical/cutoff"),
    "polymarket": Get("sources.polymarket.client", "markets", {"limit": "1"}),
    "yahoo": YahooPrices("BTC-USD"),
    "coingecko": CoinPrices("bitcoin", YahooPrices("BTC-USD")),
    "espn": Get("sources.espn.client", "football/nfl/scoreboard", {"limit": "1"}),
    "odds": Get("sources.odds_api", "sports", key="apiKey"),  # This list uses no credits.
    "manifold": Get("sources.manifold", "v0/search-markets", {"limit": "1"}),
    "nws": Get("sources.nws", "stations/KNYC"),
    "fred": Get("sources.fred", "series", {"series_id": "UNRATE", "file_type": "json"}, "api_key"),
    "edgar": FilingsNeed("Apple (AAPL)"),
    "tmdb": FilmNeed("Casablanca"),
    "reddit": PostsNeed("news"),
    "samples": Get("sources.samples", "registry.json"),
}


def source_checks(parts: Parts) -> list[Check]:
    """For each source that is allowed and has the key it needs."""
    calls = {
        name: _get(parts, name, probe) if isinstance(probe, Get) else _ask(parts, name, probe)
        for name, probe in PROBES.items()
        if parts.settings.uses(name)
    }
    return [(name, _timed(call)) for name, call in calls.items() if call]


def _get(parts: Parts, name: str, probe: Get) -> Awaitable[object] | None:
    params = dict(probe.params)
    if probe.key:
        if not (key := getattr(parts.settings, f"{name}_key")):
            return None
        params[probe.key] = key.get_secret_value()
    url = parts.settings.url(name) or import_module(probe.module).URL
    return Upstream(parts.web, name, url, rps=10).get(probe.path, params, into=Raw)


def _ask(parts: Parts, name: str, need: Need) -> Awaitable[object] | None:
    # Alone, or another source might answer in its place.
    alone = Parts(parts.settings.model_copy(update={"sources": (name,)}), parts.stack)
    stage = facts_stage(alone)
    fetch = (stage.fetchers.get(type(need)) if stage else None) or readers(alone).get(type(need))
    return fetch(need) if fetch else None


async def _timed(call: Awaitable[object]) -> Verdict:
    started = time.monotonic()
    if await call is None:
        return Status.FAIL, "answered, but without what was asked for"
    return Status.OK, f"answered in {(time.monotonic() - started) * 1000:,.0f} ms"
