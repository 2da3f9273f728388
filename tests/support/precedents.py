"""Resolved questions for the ledger in the test's home."""

from contextlib import closing
from datetime import UTC, datetime

from agent.settings import load_settings
from core.event import Resolution
from jobs.resolve import Answer, resolve_from
from ledger.store import Ledger
from tests.ledger.samples import asked

KNOWN = datetime(2026, 6, 1, tzinfo=UTC)


async def remember(history):
    """Log a forecast of each `(event, results)`, and resolve it as of `KNOWN`."""
    with closing(Ledger(load_settings().home)) as ledger:
        for serial, (event, _) in enumerate(history):
            await ledger.record(asked(f"past{serial}", event))
        answers = [Answer(event, Resolution(results, KNOWN)) for event, results in history]
        resolve_from(ledger, answers, now=KNOWN)
