"""The record of every forecast: one JSON document each, in SQLite."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import msgspec

from core.errors import InvalidInput, LedgerError
from core.forecast import Forecast
from ledger.database import FILE_NAME, connect
from ledger.writer import Writer

_AFTER_EVERY_CHARACTER = "\U0010ffff"


class Ledger:
    """The ledger under `home`, which any number of threads and processes may share.

    Nothing is opened until it is needed, so a faulty disk fails records and not the start.
    """

    def __init__(self, home: Path) -> None:
        self.file = home / FILE_NAME
        self._writer: Writer | None = None
        self._lock = threading.Lock()

    async def record(self, forecast: Forecast) -> None:
        """Return once the forecast would survive a kill. Recording an id again changes nothing."""
        try:
            document = msgspec.json.encode(forecast)
        except (TypeError, ValueError) as error:
            raise LedgerError(f"the forecast was not stored: {error}") from error
        made_at = forecast.made_at.timestamp()
        columns = (forecast.id, made_at, forecast.event.key, forecast.decision.path, document)
        with self._lock:
            self._writer = self._writer or Writer(self.file)
            committed = self._writer.submit(columns)
        await committed

    def get(self, id_or_prefix: str) -> Forecast | None:
        """The forecast whose id is, or alone starts with, the given text. Blocks on the disk."""
        try:
            if not id_or_prefix or not self.file.exists():
                return None
            with closing(connect(self.file)) as connection:
                found = connection.execute(
                    "SELECT id, document FROM forecasts WHERE id >= ? AND id < ? "
                    "ORDER BY id LIMIT 2",
                    (id_or_prefix, id_or_prefix + _AFTER_EVERY_CHARACTER),
                ).fetchall()
        except (OSError, sqlite3.Error) as error:
            raise LedgerError(f"{self.file} cannot be read: {error}") from error
        if not found:
            return None
        first, document = found[0]
        if len(found) > 1 and first != id_or_prefix:
            raise InvalidInput(
                id_or_prefix, f"starts several ids, such as {first} and {found[1][0]}"
            )
        try:
            return msgspec.json.decode(document, type=Forecast)
        except msgspec.DecodeError as error:
            raise LedgerError(f"the record of forecast {first} is damaged: {error}") from error

    def close(self) -> None:
        """Finish the writes in hand and let go of the file."""
        with self._lock:
            writer, self._writer = self._writer, None
        if writer is not None:
            writer.stop()
