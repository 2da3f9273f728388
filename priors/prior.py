"""What a prior is given, and what it gives back."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar

from msgspec import Struct

from core.estimate import Estimates
from core.event import Event
from core.evidence import Evidence
from core.facts.base import Fact, Need
from core.parameters.priors import PriorParameters
from core.shape import Shape

F = TypeVar("F", bound=Fact)


class Inquiry(Struct, frozen=True):
    """A question as of `now`, with whatever has been fetched for it so far."""

    event: Event
    shape: Shape
    now: datetime
    resolves_at: datetime | None
    evidence: Evidence
    parameters: PriorParameters

    @property
    def is_past(self) -> bool:
        """Whether only evidence that can be clipped to `now` may be asked for."""
        return self.event.is_past(self.evidence.asked_at or self.now)

    @property
    def title(self) -> str:
        return f"{self.event.title} {self.event.subtitle}".strip()

    @property
    def rules(self) -> str:
        """The binding terms: Kalshi's own where its book is at hand."""
        kalshi = self.evidence.kalshi
        return (kalshi.book.rules if kalshi else "") or self.event.rules or self.event.description

    @property
    def ticker(self) -> str:
        """The most specific Kalshi ticker known, in capitals, or nothing."""
        event, kalshi = self.event, self.evidence.kalshi
        return (event.market_ticker or (kalshi.book.id if kalshi else event.event_ticker)).upper()

    def facts(self, kind: type[F]) -> list[F]:
        return [fact for fact in self.evidence.facts if isinstance(fact, kind)]


class View(Struct, frozen=True):
    """An estimate for each outcome that the prior can price, and a sentence on how."""

    estimates: Estimates
    note: str


class Prior(Struct, frozen=True):
    """A model of one kind of question. Both functions are pure, and quick to decline."""

    kind: str
    view: Callable[[Inquiry], View | None]
    needs: Callable[[Inquiry], Sequence[Need]] = lambda _: ()
