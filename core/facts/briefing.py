"""Background for the LLMs that no prior prices."""

from typing import ClassVar

from core.facts.base import Fact, Need


class InjuriesNeed(Need, frozen=True):
    source: ClassVar[str] = "espn"
    league: str
    teams: tuple[str, ...]


class FilingsNeed(Need, frozen=True):
    """The latest filings of the listed company that `title` names."""

    source: ClassVar[str] = "edgar"
    title: str


class FilmNeed(Need, frozen=True):
    source: ClassVar[str] = "tmdb"
    name: str


class PostsNeed(Need, frozen=True):
    source: ClassVar[str] = "reddit"
    words: str


class BriefingFact(Fact, frozen=True):
    """Lines of strangers' text from one source."""

    source: str
    lines: tuple[str, ...]
