"""Wiring for the sources that only brief the LLMs."""

from collections.abc import Awaitable, Callable
from typing import Any

from agent.wiring.parts import Parts
from agent.wiring.priors.games import espn
from core.facts.base import Need
from core.facts.briefing import FilingsNeed, FilmNeed, InjuriesNeed, PostsNeed
from tiers.fetching.panel.briefing import Readers


def readers(parts: Parts) -> Readers:
    settings = parts.settings
    calls: dict[type[Need], Callable[[Any], Awaitable[list[str]]]] = {}
    if scores := espn(parts):
        calls[InjuriesNeed] = lambda need: scores.injuries(need.league, need.teams)
    if settings.uses("edgar") and (contact := settings.edgar_contact):
        from sources.edgar import Edgar

        calls[FilingsNeed] = Edgar(parts.web, contact, **settings.access("edgar")).filings
    if settings.uses("tmdb") and settings.tmdb_key:
        from sources.tmdb import Tmdb

        key = settings.tmdb_key.get_secret_value()
        calls[FilmNeed] = Tmdb(parts.web, key, **settings.access("tmdb")).films
    if settings.uses("reddit") and settings.reddit_id and settings.reddit_secret:
        from sources.reddit import Reddit

        app = settings.reddit_id, settings.reddit_secret.get_secret_value()
        calls[PostsNeed] = Reddit(parts.web, *app, **settings.access("reddit")).posts
    return calls
