"""What the Manifold prior asks for."""

from datetime import datetime
from typing import ClassVar

from msgspec import Struct

from core.facts.base import Fact, Need
from core.matching import Question


class ManifoldNeed(Need, frozen=True):
    """Open markets on this very question with at least `least_bettors`."""

    source: ClassVar[str] = "manifold"
    question: Question
    outcomes: tuple[str, ...]
    now: datetime
    least_bettors: int


class Crowd(Struct, frozen=True, array_like=True):
    """The price of the outcome at `index`, with its market's bettors and days since a bet."""

    index: int
    p: float
    bettors: int
    idle_days: int


class ManifoldFact(Fact, frozen=True):
    """`question` is the wording of the busiest market used."""

    question: str
    crowds: tuple[Crowd, ...]
