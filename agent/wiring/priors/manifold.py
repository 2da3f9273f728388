"""Wiring for Manifold."""

from agent.wiring.parts import Parts
from core.facts.manifold import ManifoldNeed
from tiers.fetching.facts import Fetchers


def fetchers(parts: Parts) -> Fetchers:
    settings = parts.settings
    if not settings.uses("manifold"):
        return {}
    from sources.manifold import Manifold

    client = Manifold(parts.web, **settings.access("manifold"))
    return {ManifoldNeed: client.prices}
