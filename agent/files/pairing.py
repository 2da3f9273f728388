"""Several files at once, where a ForecastBench resolution set answers its question set."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.files.forecastbench import is_set_of, read_resolution_set
from agent.files.rows import BadRow, Row, first_record, read_rows
from core.errors import InvalidInput


def read_files(files: Iterable[str]) -> Iterator[tuple[str, Iterator[Row | BadRow]]]:
    """Each file with its rows, in order. Sets pair by the `question_set` that both name.

    A file's faults are raised as its rows are read, so that the others can go on.
    """
    opened = [(file, _opening(file)) for file in files]
    asked = {name for _, (kind, name) in opened if kind == "questions"}
    answering: dict[str | None, list[str]] = {}
    for file, (kind, name) in opened:
        if kind == "resolutions" and name in asked:
            answering.setdefault(name, []).append(file)
    for file, (kind, name) in opened:
        if name not in answering:
            yield file, read_rows(file)
        elif kind == "questions":
            yield file, _answered(file, answering[name])


def _opening(file: str) -> tuple[str, str | None]:
    """Which kind of set the file is, and its name. A pipe can be read only once, so is neither."""
    with suppress(InvalidInput, OSError):
        data: Any = first_record(file) if file != "-" and Path(file).is_file() else None
        for kind in ("questions", "resolutions"):
            if is_set_of(kind, data):
                return kind, str(data.get("question_set"))
    return "", None


def _answered(file: str, resolution_files: list[str]) -> Iterator[Row | BadRow]:
    first, *others = dict.fromkeys(resolution_files)
    if others:
        raise InvalidInput(others[0], f"answers the same question set as {first}: give one of them")
    yield from read_rows(file, resolutions=read_resolution_set(first, first_record(first)))
