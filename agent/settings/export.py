"""Settings for what leaves Moorline: the merge into Snowflake, and traces."""

from pathlib import Path

from pydantic import AliasChoices, Field, SecretStr
from pydantic_settings import BaseSettings


class ExportSettings(BaseSettings):
    snowflake_account: str | None = None
    snowflake_user: str | None = None
    snowflake_password: SecretStr | None = None
    snowflake_key_file: Path | None = None
    snowflake_key_passphrase: SecretStr | None = None
    snowflake_database: str | None = None
    snowflake_schema: str = "PUBLIC"
    snowflake_warehouse: str | None = None
    snowflake_role: str | None = None

    # Only turns tracing on: the SDK reads the OTEL_ variables itself. It may hold a key.
    otlp_endpoint: SecretStr | None = Field(
        None,
        validation_alias=AliasChoices(
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"
        ),
    )
