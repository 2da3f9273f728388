"""Settings for the LLM ensemble."""

from typing import Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, Field, HttpUrl
from pydantic_settings import BaseSettings

from agent.settings.kinds import ApiKey, Dollars

# Vendors have a place in MOORLINE_SOURCES, but keep their own key and base-URL variables.
VENDORS = ("anthropic", "openai", "gemini", "compatible")


_Id = Annotated[str, BeforeValidator(str.strip), Field(pattern=r"^\S+$")]
_When = Annotated[
    Literal["needed", "always", "never"], BeforeValidator(lambda text: text.strip().lower())
]


class LlmSettings(BaseSettings):
    llm: _When = "needed"
    llm_budget_usd: Dollars = 10.0
    llm_fixed_context: bool = False
    llm_show_prices: bool = False

    anthropic_model: _Id = "claude-opus-5-6"
    search_model: _Id = "claude-sonnet-5-6"
    openai_model: _Id = "gpt-6.1-terra"
    gemini_model: _Id = "gemini-4-hydrogen"

    anthropic_api_key: ApiKey = Field(None, validation_alias="ANTHROPIC_API_KEY")
    openai_api_key: ApiKey = Field(None, validation_alias="OPENAI_API_KEY")
    gemini_api_key: ApiKey = Field(
        None, validation_alias=AliasChoices("GEMINI_API_KEY", "GOOGLE_API_KEY")
    )
    tavily_api_key: ApiKey = Field(None, validation_alias="TAVILY_API_KEY")

    anthropic_base_url: HttpUrl = Field(
        HttpUrl("https://api.anthropic.com"), validation_alias="ANTHROPIC_BASE_URL"
    )
    openai_base_url: HttpUrl = Field(
        HttpUrl("https://api.openai.com/v1"), validation_alias="OPENAI_BASE_URL"
    )
    gemini_base_url: HttpUrl = Field(
        HttpUrl("https://generativelanguage.googleapis.com"),
        validation_alias="GOOGLE_GEMINI_BASE_URL",
    )

    compatible_url: HttpUrl | None = None
    compatible_model: _Id | None = None
    compatible_api_key: ApiKey = None
    compatible_usd_per_mtok: Dollars | None = None
