"""Wiring for the National Weather Service."""

from agent.wiring.parts import Parts
from core.facts.weather import ObservedNeed, OutlookNeed
from tiers.fetching.facts import Fetchers


def fetchers(parts: Parts) -> Fetchers:
    settings = parts.settings
    if not settings.uses("nws"):
        return {}
    from sources.nws import Nws

    nws = Nws(parts.web, **settings.access("nws"))
    return {OutlookNeed: nws.outlook, ObservedNeed: nws.observed}
