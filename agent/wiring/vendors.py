"""Wiring for the LLM vendors and search services. All that it hands out is metered."""

from typing import TYPE_CHECKING

from agent.settings import Settings
from agent.wiring.parts import Parts
from core.errors import InvalidInput
from core.llm import Searcher, Vendors

if TYPE_CHECKING:
    from ledger.spending.budget import DailyBudget
    from sources.llm.jobs import Endpoint


def daily_budget(parts: Parts, name: str = "llm", usd_a_day: float | None = None) -> "DailyBudget":
    """Only the budget named `llm` has an allowance unless one is given."""
    from ledger.spending.budget import DailyBudget

    if usd_a_day is None:
        usd_a_day = parts.settings.llm_budget_usd if name == "llm" else 0.0
    budget = DailyBudget(name, usd_a_day, parts.settings.home, parts.bucket)
    parts.stack.push_async_callback(budget.close)
    return budget


def vendors(parts: Parts, *, budget: str = "llm", usd_a_day: float | None = None) -> Vendors:
    """Those with a key that `MOORLINE_SOURCES` allows. Their SDKs start loading at once."""
    settings = parts.settings
    endpoints = _endpoints(settings)
    tavily_key = settings.tavily_api_key if settings.uses("tavily") else None
    if not endpoints and not tavily_key:
        return Vendors()
    from msgspec.structs import replace

    from sources.llm.metered import MeteredModel, MeteredSearch

    meter = daily_budget(parts, budget, usd_a_day)
    searchers: list[Searcher] = [
        MeteredSearch(replace(endpoint, model=settings.search_model), meter)
        for endpoint in endpoints
        if endpoint.vendor == "anthropic"
    ]
    if tavily_key:
        from sources.tavily import Tavily

        key = tavily_key.get_secret_value()
        searchers.append(Tavily(parts.web, key, meter, **settings.access("tavily")))
    return Vendors(tuple(MeteredModel(each, meter) for each in endpoints), tuple(searchers), meter)


def _endpoints(settings: Settings) -> "list[Endpoint]":
    from sources.llm.jobs import NO_KEY, Endpoint

    endpoints = []
    for vendor in ("anthropic", "openai", "gemini"):
        url, key, model = (
            getattr(settings, f"{vendor}_{field}") for field in ("base_url", "api_key", "model")
        )
        if key and settings.uses(vendor):
            endpoints.append(Endpoint(vendor, str(url), key.get_secret_value(), model))
    if settings.compatible_url and settings.uses("compatible"):
        url, key = str(settings.compatible_url), settings.compatible_api_key
        if not (model := settings.compatible_model):
            raise InvalidInput(
                "MOORLINE_COMPATIBLE_MODEL", "is needed with MOORLINE_COMPATIBLE_URL"
            )
        secret = key.get_secret_value() if key else NO_KEY
        endpoints.append(
            Endpoint("compatible", url, secret, model, settings.compatible_usd_per_mtok)
        )
    return endpoints
