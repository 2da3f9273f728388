"""Wiring for the priors' sources, one file a subject."""

from collections import ChainMap

from agent.wiring.parts import Parts
from agent.wiring.priors import analogues, assets, games, macro, manifold, weather
from tiers.fetching.facts import FactsStage


def facts_stage(parts: Parts, *, reads_ledger: bool = True) -> FactsStage:
    subjects = [weather, assets, games, macro, manifold, *([analogues] if reads_ledger else [])]
    # Chained, not copied: the analogues' fetcher appears only once the ledger holds an outcome.
    return FactsStage(ChainMap(*(subject.fetchers(parts) for subject in subjects)))
