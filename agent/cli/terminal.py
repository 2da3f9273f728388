"""Writing for people. Text from users and venues passes through `plain`, so it stays text."""

import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_BREAKS = re.compile(r"[\t-\r\u2028\u2029]+")
# Control codes, the marks that reorder a line, and code points that are not characters.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def plain(text: object) -> str:
    """`text` on one line, with anything a terminal would obey written out as an escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", str(text)))


def complain(message: object) -> None:
    print(f"moorline: {plain(message)}", file=sys.stderr)


def open_console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def new_table(label: str, *figures: str) -> "Table":
    """A table of one column of text, then columns of figures."""
    from rich.box import SIMPLE_HEAD
    from rich.table import Table

    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(label, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", overflow="fold")
    return table
