"""What the games prior asks of ESPN and The Odds API."""

from datetime import datetime
from typing import ClassVar

from core.facts.base import Fact, Need
from core.games.elo import Rating
from core.games.fixtures import Fixture, Matchup
from core.parameters.priors.games import EloParameters


class EspnGameNeed(Need, frozen=True):
    """The game with its line or score or, failing those, its teams' ratings as of `now`."""

    source: ClassVar[str] = "espn"
    matchup: Matchup
    now: datetime
    is_past: bool
    elo: EloParameters


class BookmakersNeed(Need, frozen=True):
    source: ClassVar[str] = "odds"
    matchup: Matchup


class EspnGame(Fact, frozen=True):
    """`home_first` is whether the side that the question names first is the home team."""

    fixture: Fixture
    home_first: bool
    ratings: tuple[Rating, Rating] | None = None


class BookmakersGame(Fact, frozen=True):
    """The fixture's chances are the mean of this many bookmakers' lines."""

    fixture: Fixture
    home_first: bool
    bookmakers: int


GameFact = EspnGame | BookmakersGame
