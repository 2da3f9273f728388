"""Rows of events from a file, whose format is told from its first lines and not its name."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from msgspec import Struct

from agent.files.answers import read_resolution, read_void
from agent.files.csv_rows import csv_records, header_delimiter
from agent.files.forecastbench import ResolutionSet, Slot, is_set_of, requests_in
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
    slot: Slot | None = None


class BadRow(Struct, frozen=True):
    file: str
    line: int
    problem: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.problem}"


def read_rows(
    source: Path | str, *, answers: bool = True, resolutions: ResolutionSet | None = None
) -> Iterator[Row | BadRow]:
    """Each row of a file, or of standard input for `"-"`, as it is read.

    Without `answers`, resolutions are neither read nor checked. A ForecastBench question set
    takes its own from `resolutions`. Raises `InvalidInput` when the file as a whole is missing,
    damaged, empty or in no known format.
    """
    name, empty = name_of(source), True
    for record in _records(name, read_lines(source)):
        for row in _rows_in(name, record, answers, resolutions):
            empty = False
            yield row
    if empty:
        raise InvalidInput(name, "holds no events")


def first_record(source: Path | str) -> object:
    """What the file's first row holds, or `None` if it cannot be read."""
    with closing(read_lines(source)) as lines:
        return next((record.data for record in _records(name_of(source), lines)), None)


def _rows_in(
    name: str, record: Record, answers: bool, resolutions: ResolutionSet | None
) -> Iterator[Row | BadRow]:
    line, data = record.line, record.data
    if record.problem:
        yield BadRow(name, line, record.problem)
    elif is_set_of("resolutions", data):
        problem = "is a ForecastBench resolution set: give it as a file beside its own question set"
        raise InvalidInput(name, problem)
    elif is_set_of("questions", data):
        for asked in requests_in(name, data, resolutions):
            if isinstance(asked, InvalidInput):
                yield BadRow(name, line, str(asked))
            else:
                yield _row(name, line, asked[1], answers, slot=asked[0])
    else:
        yield _row(name, line, data, answers)


def _row(
    name: str, line: int, data: object, answers: bool, slot: Slot | None = None
) -> Row | BadRow:
    try:
        event = read_event(data)
        stated = data if answers and isinstance(data, dict) else {}
        return Row(line, event, read_resolution(stated, event), read_void(stated, event), slot)
    except InvalidInput as error:
        return BadRow(name, line, f"{slot.source} {slot.id[:80]}: {error}" if slot else str(error))


def read_history(sources: Iterable[Path | str]) -> list[ResolvedEvent]:
    """The rows that have an answer. A bad row raises `InvalidInput`."""
    history = []
    for row in chain.from_iterable(map(read_rows, sources)):
        if isinstance(row, BadRow):
            raise InvalidInput(f"{row.file}:{row.line}", row.problem)
        if row.resolution is not None:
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
