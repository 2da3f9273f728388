"""Reliability plots: how often things came true, against the chance they were given."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path

from rich.table import Table
from rich.text import Text

from agent.cli.terminal import new_table, percent, plain
from calibration.scores import Bin
from jobs.backtest import Report

_TRACK = 30
_SIDE, _MARGIN = 300, 70
_PANEL = _SIDE + 2 * _MARGIN
_PANELS_ACROSS = 3
_OURS, _PUBLISHED = "#0b62a4", "#c76a00"


def reliability_table(bins: Sequence[Bin]) -> Table:
    """One track from 0 to 1 for each bin. When calibrated, the marks meet on a diagonal."""
    table = new_table("Bin", "Outcomes", "Forecast", "Came true")
    table.add_column("| forecast  o came true", no_wrap=True)
    for found in bins:
        marks = [Text("·", "dim")] * (_TRACK + 1)
        marks[round(found.forecast * _TRACK)] = Text("|")
        marks[round(found.observed * _TRACK)] = Text("o", "bold cyan")
        table.add_row(
            f"{100 * found.low:.0f}-{found.high:.0%}",
            f"{found.count:,}",
            percent(found.forecast),
            percent(found.observed),
            Text.assemble(*marks),
        )
    return table


def reliability_svg(reports: Mapping[str, Report]) -> str:
    """One panel for each report. A dot's size grows with the outcomes behind it."""
    across = min(len(reports), _PANELS_ACROSS)
    width, height = across * _PANEL, -(-len(reports) // across) * _PANEL
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" '
        'text-anchor="middle"><title>Reliability</title>',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for index, (name, report) in enumerate(reports.items()):
        top, left = (_MARGIN + _PANEL * place for place in divmod(index, across))
        parts += [f'<g transform="translate({left} {top})">', *_panel(name, report), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _panel(name: str, report: Report) -> Iterator[str]:
    middle = _SIDE // 2
    yield f'<text x="{middle}" y="-40" font-size="15">{escape(plain(Path(name).name))}</text>'
    for fifth in range(6):
        at, label = fifth * _SIDE // 5, f"{fifth / 5:.0%}"
        yield f'<path d="M{at} 0V{_SIDE}M0 {at}H{_SIDE}" stroke="#e4e4e4"/>'
        yield f'<text x="{at}" y="{_SIDE + 22}">{label}</text>'
        yield f'<text x="-12" y="{_SIDE - at + 4}" text-anchor="end">{label}</text>'
    yield f'<path d="M0 {_SIDE}L{_SIDE} 0" stroke="#888" stroke-dasharray="4"/>'
    yield f'<text x="{middle}" y="{_SIDE + 44}">Forecast</text>'
    yield f'<text transform="translate(-52 {middle}) rotate(-90)">Came true</text>'
    for label, scores, colour, x in (
        ("Published", report.overall.published, _PUBLISHED, 3 * _SIDE // 4),
        ("Moorline", report.overall.ours, _OURS, _SIDE // 4),
    ):
        yield f'<text x="{x}" y="-16" fill="{colour}">{label}, ECE {scores.ece:.3f}</text>'
        yield from _curve(scores.reliability, colour)


def _curve(bins: Sequence[Bin], colour: str) -> Iterator[str]:
    places = [(f"{b.forecast * _SIDE:.1f}", f"{(1 - b.observed) * _SIDE:.1f}") for b in bins]
    most = max(b.count for b in bins)
    yield f'<polyline points="{" ".join(map(",".join, places))}" fill="none" stroke="{colour}"/>'
    for (x, y), found in zip(places, bins, strict=True):
        radius = 2.5 + 5 * (found.count / most) ** 0.5
        yield f'<circle cx="{x}" cy="{y}" r="{radius:.1f}" fill="{colour}"/>'
