"""Wiring for ESPN and The Odds API."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from agent.wiring.parts import Parts
from core.facts.base import Need
from core.facts.games import BookmakersNeed, EspnGameNeed, GameFact
from tiers.fetching.facts import Fetchers

if TYPE_CHECKING:
    from sources.espn import Espn


def fetchers(parts: Parts) -> Fetchers:
    settings = parts.settings
    calls: dict[type[Need], Callable[[Any], Awaitable[GameFact | None]]] = {}
    if client := espn(parts):
        calls[EspnGameNeed] = client.game
    if settings.uses("odds") and settings.odds_key:
        from sources.odds_api import OddsApi

        key = settings.odds_key.get_secret_value()
        odds = OddsApi(parts.web, key, **settings.access("odds"))
        calls[BookmakersNeed] = odds.game
    return calls


def espn(parts: Parts) -> "Espn | None":
    settings = parts.settings
    if not settings.uses("espn"):
        return None
    from sources.espn import Espn

    folder = settings.home / "results"
    return Espn(parts.web, **settings.access("espn"), folder=folder)
