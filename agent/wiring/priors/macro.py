"""Wiring for FRED, which answers only to a key."""

from agent.wiring.parts import Parts
from core.facts.macro import SeriesNeed
from tiers.fetching.facts import Fetchers


def fetchers(parts: Parts) -> Fetchers:
    settings = parts.settings
    if not (settings.uses("fred") and settings.fred_key):
        return {}
    from sources.fred import Fred

    key = settings.fred_key.get_secret_value()
    fred = Fred(parts.web, key, **settings.access("fred"))
    return {SeriesNeed: fred.history}
