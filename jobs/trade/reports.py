"""The reports of the runs stored under a home folder."""

from collections.abc import Callable
from pathlib import Path

from core.errors import LedgerError
from ledger.runs import run_files
from trading.report import TradingReport, report


def read_reports(home: Path, on_damage: Callable[[str], None]) -> list[TradingReport]:
    """In order of slug. It blocks, and may be called while a run is trading."""
    reports = []
    for file in run_files(home):
        try:
            if run := file.load():
                reports.append(report(run))
        except LedgerError as error:
            on_damage(str(error))
    return reports
