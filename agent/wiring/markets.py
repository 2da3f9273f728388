"""Wiring for the venues."""

from typing import TYPE_CHECKING

from agent.wiring.parts import Parts
from tiers.fetching.markets import Markets

if TYPE_CHECKING:
    from sources.kalshi import Kalshi
    from sources.polymarket import Polymarket


def markets(parts: Parts) -> Markets:
    return Markets(kalshi=kalshi(parts), polymarket=polymarket(parts))


def kalshi(parts: Parts) -> "Kalshi | None":
    settings = parts.settings
    if not settings.uses("kalshi"):
        return None
    from sources.kalshi import Kalshi

    return Kalshi(parts.web, **settings.access("kalshi"))


def polymarket(parts: Parts) -> "Polymarket | None":
    settings = parts.settings
    if not settings.uses("polymarket"):
        return None
    from sources.polymarket import Polymarket

    return Polymarket(parts.web, **settings.access("polymarket"))
