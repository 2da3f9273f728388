"""The verdicts of refits that published nothing, and so left no table to hold them. Blocks."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from core.errors import LedgerError
from core.table import Verdict
from ledger.bucket import Bucket
from ledger.folder import Folder

_PREFIX = "reviews/"


class Review(Struct, frozen=True):
    at: datetime
    verdicts: tuple[Verdict, ...]
    format: Literal[1] = 1


def keep_review(shelf: Bucket | Folder, review: Review) -> None:
    shelf.create(f"{_PREFIX}{review.at:%Y%m%dT%H%M%S.%f}.json", msgspec.json.encode(review))


def last_review(shelf: Bucket | Folder) -> Review | None:
    name = max((name for name in shelf.names(_PREFIX) if name.endswith(".json")), default=None)
    stored = shelf.read(name) if name else None
    try:
        return msgspec.json.decode(stored.data, type=Review) if stored else None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise LedgerError(f"{name} is damaged: {error}") from error
