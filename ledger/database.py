"""The ledger's SQLite file: opening it, and bringing its layout up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import stamina

from core.errors import LedgerError

FILE_NAME = "ledger.sqlite3"
BUSY_SECONDS = 5.0
_LOG_BYTES = 4_200_000  # Just over the size at which SQLite empties the write-ahead log.
# The room that a row of `copies` takes, in SQL.
COPY_BYTES = "length(entries) + length(questions) + length(lines) + coalesce(length(documents), 0)"

# The file's `user_version` counts how many of these it has had. Append; never edit one.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE forecasts (
            id TEXT NOT NULL UNIQUE,
            made_at REAL NOT NULL,
            event_key TEXT NOT NULL,
            path TEXT NOT NULL,
            document TEXT NOT NULL
        )""",
        "CREATE INDEX forecasts_by_time ON forecasts (made_at)",
        "CREATE INDEX forecasts_by_event ON forecasts (event_key)",
        # Apart from the documents, so that reading every digest touches few pages.
        """CREATE TABLE digests (
            id TEXT NOT NULL UNIQUE,
            uploaded INTEGER NOT NULL DEFAULT 0,
            entries BLOB NOT NULL,
            questions BLOB NOT NULL,
            lines BLOB NOT NULL
        )""",
        "CREATE INDEX digests_to_upload ON digests (id) WHERE NOT uploaded",
        # Lets one statement fill both tables.
        """CREATE VIEW intake (id, made_at, event_key, path, document, entries, questions, lines)
            AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0""",
        """CREATE TRIGGER take_in INSTEAD OF INSERT ON intake BEGIN
            INSERT OR IGNORE INTO forecasts
                VALUES (NEW.id, NEW.made_at, NEW.event_key, NEW.path, NEW.document);
            INSERT OR IGNORE INTO digests VALUES (NEW.id, 0, NEW.entries, NEW.questions, NEW.lines);
        END""",
        """CREATE TRIGGER forget AFTER DELETE ON forecasts BEGIN
            DELETE FROM digests WHERE id = OLD.id;
        END""",
        # Objects pulled from the bucket, by their names there.
        """CREATE TABLE copies (
            name TEXT NOT NULL UNIQUE,
            count INTEGER NOT NULL,
            whole INTEGER NOT NULL,
            entries BLOB NOT NULL,
            questions BLOB NOT NULL,
            lines BLOB NOT NULL,
            documents BLOB
        )""",
        "CREATE TABLE outcomes (name TEXT NOT NULL UNIQUE, batch BLOB NOT NULL)",
    ),
)


@contextmanager
def opened(file: Path) -> Iterator[sqlite3.Connection]:
    """A connection for one piece of work, whose faults come out as `LedgerError`."""
    try:
        with closing(connect(file)) as connection:
            yield connection
    except (OSError, sqlite3.Error) as error:
        raise LedgerError(f"{file} cannot be read or written: {error}") from error


def connect(file: Path) -> sqlite3.Connection:
    """Open `file` in autocommit mode, creating or upgrading it as needed."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    connection = sqlite3.connect(file, timeout=BUSY_SECONDS, isolation_level=None)
    try:
        version = _known_version(connection, file)
        _use_write_ahead_log(connection)
        # A commit then survives the process being killed, without waiting for the disk.
        connection.execute("PRAGMA synchronous = NORMAL")
        # A long read lets the log grow, and it would otherwise keep that size.
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        if version < len(MIGRATIONS):
            _migrate(connection, file)
    except BaseException:
        connection.close()
        raise
    return connection


def _known_version(connection: sqlite3.Connection, file: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise LedgerError(
            f"{file.name} is in format {version}, and this Moorline reads up to format "
            f"{len(MIGRATIONS)}: upgrade Moorline, or set MOORLINE_HOME to another folder"
        )
    return version


def _is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


# Workers that start together race to switch the mode, and SQLite fails the losers at once
# instead of making them wait.
@stamina.retry(
    on=_is_busy,
    attempts=None,
    timeout=BUSY_SECONDS,
    wait_initial=0.005,
    wait_jitter=0.02,
    wait_max=0.2,
)
def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA journal_mode = WAL")


def _migrate(connection: sqlite3.Connection, file: Path) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Read again under the lock: another worker may have got here first.
        for migration in MIGRATIONS[_known_version(connection, file) :]:
            for statement in migration:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
