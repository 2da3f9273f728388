"""Rows of events from a file, whose format is told from its first lines and not its name."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from msgspec import Struct

from agent.files.answers import read_resolution, read_void
from agent.files.csv_rows import csv_records, header_delimiter
from agent.files.json_rows import document_records, is_whole_object, line_records
from agent.files.text import NOT_UTF8, Record, name_of, read_lines
from agent.request import read_event
from core.errors import InvalidInput
from core.event import Event, Resolution, ResolvedEvent

_OPENING_LINES = 20  # Lines of text in which to find a CSV header or a JSON object.


class Row(Struct, frozen=True):
    line: int
    event: Event
    resolution: Resolution | None = None
    void: tuple[str, ...] = ()


class BadRow(Struct, frozen=True):
    file: str
    line: int
    problem: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.problem}"


def read_rows(source: Path | str, *, answers: bool = True) -> Iterator[Row | BadRow]:
    """Each row of a file, or of standard input for `"-"`, as it is read.

    Without `answers`, resolutions are neither read nor checked. Raises `InvalidInput` when the
    file as a whole is missing, damaged, empty or in no known format.
    """
    name, empty = name_of(source), True
    for record in _records(name, read_lines(source)):
        empty = False
        if record.problem:
            yield BadRow(name, record.line, record.problem)
            continue
        try:
            event, data = read_event(record.data), record.data
            stated = data if answers and isinstance(data, dict) else {}
            resolution, void = read_resolution(stated, event), read_void(stated, event)
        except InvalidInput as error:
            yield BadRow(name, record.line, str(error))
        else:
            yield Row(record.line, event, resolution, void)
    if empty:
        raise InvalidInput(name, "holds no events")


def read_history(
    sources: Iterable[Path | str], *, on_bad_row: Callable[[BadRow], None] | None = None
) -> list[ResolvedEvent]:
    """The rows that have an answer. A bad row goes to `on_bad_row`, or else raises."""
    history = []
    for row in chain.from_iterable(map(read_rows, sources)):
        if isinstance(row, BadRow):
            if on_bad_row is None:
                raise InvalidInput(f"{row.file}:{row.line}", row.problem)
            on_bad_row(row)
        elif row.resolution is not None:
            history.append(ResolvedEvent(row.event, row.resolution))
    return history


def _records(name: str, lines: Iterator[str]) -> Iterator[Record]:
    """Read no further ahead than it takes to tell the format, so that a pipe is answered live."""
    seen: list[str] = []
    texts, is_json = 0, False
    for line in lines:
        seen.append("\n" if line.isspace() else line)
        if line.isspace():
            continue
        if "\0" in line:
            raise InvalidInput(name, NOT_UTF8)
        start = line.lstrip()[0]
        # Further down, an indented object is part of a document and not a row of its own.
        if start == "{" and (line[0] == "{" or not texts) and is_whole_object(line):
            return line_records(chain(seen, lines))
        texts += 1
        is_json |= start in "{["
        if not is_json and (delimiter := header_delimiter(line)):
            return csv_records(chain([line], lines), delimiter, header_line=len(seen))
        if line.strip() == "{" or start == "[" or texts == _OPENING_LINES:
            break
    if texts and not is_json:
        raise InvalidInput(name, "is not JSON, JSON Lines, or CSV with a title column")
    return document_records(chain(seen, lines))
