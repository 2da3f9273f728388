"""Settings for paper trading. One that is unset leaves the strategy's own default."""

from typing import Annotated

from pydantic import Field, HttpUrl
from pydantic_settings import BaseSettings

from agent.settings.kinds import ApiKey, Dollars

_Share = Annotated[float, Field(gt=0, le=1)]


class TradingSettings(BaseSettings):
    trade_fraction: _Share | None = None
    trade_drawdown_limit: _Share | None = None
    trade_event_share: _Share | None = None
    trade_least_edge: Annotated[float, Field(ge=0, lt=1)] | None = None
    trade_interval_s: Annotated[float, Field(gt=0, le=604_800)] = 900.0
    trade_llm_budget_usd: Dollars = 0.0
    trading_url: HttpUrl | None = Field(None, validation_alias="PA_SERVER_URL")
    trading_key: ApiKey = Field(None, validation_alias="PA_SERVER_API_KEY")
