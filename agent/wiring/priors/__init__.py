"""Wiring for the priors' sources, one file a subject."""

from agent.wiring.parts import Parts
from agent.wiring.priors import analogues, assets, games, macro, manifold, weather
from tiers.fetching.facts import Facts


def facts_stage(parts: Parts, *, reads_ledger: bool = True) -> Facts | None:
    subjects = [weather, assets, games, macro, manifold, *([analogues] if reads_ledger else [])]
    fetchers = {need: call for one in subjects for need, call in one.fetchers(parts).items()}
    return Facts(fetchers) if fetchers else None
