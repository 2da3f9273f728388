"""Wiring for the LLM ensemble."""

from collections.abc import Sequence

from msgspec.structs import replace

from agent.wiring.parts import Parts
from agent.wiring.vendors import vendors
from core.event import Event
from tiers.fetching.stage import Stage


def llm_stage(
    parts: Parts,
    *,
    research: bool = True,
    budget: str = "llm",
    usd_a_day: float | None = None,
) -> Stage | None:
    """`None` if no model may be asked. `budget` names the daily allowance that pays."""
    settings = parts.settings
    if settings.llm == "never":
        return None
    found = vendors(parts, budget=budget, usd_a_day=usd_a_day)
    if not (found.models and found.budget):
        return None

    from agent.wiring.priors.briefing import readers
    from ledger.panels import SqliteShelf
    from tiers.fetching.panel import PanelStage
    from tiers.fetching.panel.sharing import Sharing

    shelf = SqliteShelf(settings.home)
    parts.stack.push_async_callback(shelf.close)
    researches = research and not settings.llm_fixed_context
    return PanelStage(
        vendors=found if researches else replace(found, searchers=()),
        budget=found.budget,
        sharing=Sharing(shelf),
        challenges=settings.llm == "always",
        shows_prices=settings.llm_show_prices,
        readers=readers(parts),
    )


def knowledge_notes(stages: Sequence[Stage], events: Sequence[Event]) -> list[str]:
    """For a backtest of an engine's `stages`: how many events predate each model's knowledge."""
    from tiers.fetching.panel import PanelStage, recall_notes

    models = [m for stage in stages if isinstance(stage, PanelStage) for m in stage.vendors.models]
    return recall_notes(models, events)
