"""The Protocols through which the layers meet."""

from datetime import datetime
from typing import Protocol

from core.event import Event
from core.forecast import Forecast
from core.market import Listing
from core.table import Table


class Venue(Protocol):
    async def find(self, event: Event) -> Listing | None:
        """The venue's markets on this very question, if it has any. Raises `SourceError`."""


class Recorder(Protocol):
    async def record(self, forecast: Forecast) -> None:
        """Return once the forecast would survive a kill. Raises `LedgerError`."""


class Tables(Protocol):
    def in_force(self, as_of: datetime | None) -> Table:
        """The table published by `as_of`, or the latest. Never blocks and never raises."""


class Forecaster(Protocol):
    async def forecast(self, event: Event, *, seconds: float | None = None) -> Forecast:
        """Answer within `seconds`, or the configured deadline, whatever fails outside."""
