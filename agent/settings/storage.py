"""Settings for the bucket that mirrors the ledger."""

import re
from typing import Annotated

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings

_BUCKET_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]")
_Positive = Annotated[float, Field(gt=0, le=1e6)]


class StorageSettings(BaseSettings):
    bucket: str | None = None
    # With a bucket, how much of the local disk to use. Unset is no limit, except on Cloud Run.
    local_mb: _Positive | None = None
    table_poll_s: _Positive = 30.0

    @field_validator("bucket")
    @classmethod
    def _check_bucket(cls, text: str | None) -> str | None:
        name = (text or "").strip().removeprefix("gs://").rstrip("/")
        if text and text.strip() and not _BUCKET_NAME.fullmatch(name):
            raise ValueError("must be a bucket's name, such as my-forecasts, with no folder")
        return name or None
