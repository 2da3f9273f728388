"""Published tables: one numbered, create-only object each, so publishing is atomic."""

import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from core.errors import LedgerError
from core.table import NO_TABLE, Table
from ledger.bucket import Bucket
from ledger.folder import Folder

FORMAT = 1
_PREFIX = "tables/"
_NAME = re.compile(rf"{_PREFIX}(\d{{8}})\.json")


class Superseded(LedgerError):
    """Another refit published first."""


class Edition(Struct, frozen=True):
    published_at: datetime
    table: Table


class _File(Struct, frozen=True):
    format: int
    crc32: int
    edition: Raw


class TableStore:
    """Versions count from "1". Damaged tables are passed over and named in `damaged`. Blocks."""

    def __init__(self, shelf: Bucket | Folder) -> None:
        self._shelf = shelf
        self._sound: dict[int, Edition] = {}
        self.damaged: dict[int, str] = {}

    def latest(self) -> Table:
        """The newest sound table, or `NO_TABLE`, whose version is empty."""
        return next((edition.table for edition in self.newest_first()), NO_TABLE)

    def all(self) -> list[Table]:
        """Every sound table, oldest first."""
        return [edition.table for edition in self.editions()]

    def editions(self) -> list[Edition]:
        """Every sound table beside the time it was published, oldest first."""
        return list(self.newest_first())[::-1]

    def newest_first(self) -> Iterator[Edition]:
        """Reads only as far as it is iterated, and never the same sound table twice."""
        return filter(None, map(self._read, reversed(self._numbers())))

    def publish(self, table: Table, expected_previous_version: str) -> Table:
        """The table as published, under the next version.

        Raises `Superseded` unless `latest()` still has the version expected.
        """
        numbers = self._numbers()
        current = next(filter(None, map(self._read, reversed(numbers))), None)
        number = max(numbers, default=0) + 1
        if (current.table if current else NO_TABLE).version == expected_previous_version:
            table = replace(table, version=str(number))
            edition = msgspec.json.encode(Edition(datetime.now(UTC), table))
            data = msgspec.json.encode(_File(FORMAT, zlib.crc32(edition), Raw(edition)))
            _decode(data)  # JSON has no NaN: never publish what no server could read.
            if self._shelf.create(_name(number), data):
                return table
            stored = self._shelf.read(_name(number))
            if stored and stored.data == data:  # Our own write, whose reply was lost.
                return table
        raise Superseded("another refit published a table first, so this one was not published")

    def _numbers(self) -> list[int]:
        return [
            int(found[1]) for found in map(_NAME.fullmatch, self._shelf.names(_PREFIX)) if found
        ]

    def _read(self, number: int) -> Edition | None:
        if number not in self._sound and (stored := self._shelf.read(_name(number))):
            try:
                self._sound[number] = _decode(stored.data)
                self.damaged.pop(number, None)
            except LedgerError as error:
                self.damaged[number] = f"{_name(number)}: {error}"
        return self._sound.get(number)


def _name(number: int) -> str:
    return f"{_PREFIX}{number:08d}.json"


def _decode(data: bytes) -> Edition:
    try:
        file = msgspec.json.decode(data, type=_File)
        if file.format != FORMAT:
            raise LedgerError(f"the table is in format {file.format}, and not {FORMAT}")
        if zlib.crc32(file.edition) != file.crc32:
            raise LedgerError("the table is damaged: its checksum differs")
        return msgspec.json.decode(file.edition, type=Edition)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise LedgerError(f"the table is damaged: {error}") from error
