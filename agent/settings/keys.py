"""Credentials of data sources, under the names their owners use. Each source is optional."""

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings


class SourceKeys(BaseSettings):
    coingecko_key: SecretStr | None = Field(None, validation_alias="COINGECKO_API_KEY")
    fred_key: SecretStr | None = Field(None, validation_alias="FRED_API_KEY")
    odds_key: SecretStr | None = Field(None, validation_alias="ODDS_API_KEY")
    tmdb_key: SecretStr | None = Field(None, validation_alias="TMDB_API_KEY")
    reddit_id: str | None = Field(None, validation_alias="REDDIT_CLIENT_ID")
    reddit_secret: SecretStr | None = Field(None, validation_alias="REDDIT_CLIENT_SECRET")
    # The SEC refuses callers who give no name and contact address.
    edgar_contact: str | None = None
