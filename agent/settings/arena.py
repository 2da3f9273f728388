"""Settings for Prophet Arena's platform. The key and address keep the SDK's own names."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, HttpUrl
from pydantic_settings import BaseSettings

from agent.settings.kinds import ApiKey

Track = Literal["agentic", "fixed_context"]
DEFAULT_AGENT = "moorline"

_Track = Annotated[Track, BeforeValidator(lambda text: text.strip().lower().replace("-", "_"))]
_Name = Annotated[str, BeforeValidator(str.strip), Field(pattern=r"^[a-z0-9][a-z0-9-]{0,119}$")]
_Seconds = Annotated[float, Field(gt=0, le=3600)]


class ArenaSettings(BaseSettings):
    arena_api_key: ApiKey = Field(None, validation_alias="ARENA_API_KEY")
    arena_api_url: HttpUrl | None = Field(None, validation_alias="ARENA_API_URL")
    arena_timeout_s: _Seconds = Field(10.0, validation_alias="ARENA_TIMEOUT_SECONDS")
    arena_agent: _Name | None = None
    arena_track: _Track | None = None
    arena_weekly: bool = True
    arena_sends_a_minute: Annotated[int, Field(ge=2, le=1_000_000)] = 120
    arena_poll_s: _Seconds = 30.0
    arena_deadline_s: _Seconds = 120.0
