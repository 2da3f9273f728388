"""Typed models of recurring questions. Adding one is a file, and a line in `PRIORS`."""

from priors import analogues, assets, games, macro, manifold, polls, weather

PRIORS = (
    weather.PRIOR,
    assets.PRIOR,
    games.PRIOR,
    macro.PRIOR,
    polls.PRIOR,
    manifold.PRIOR,
    analogues.PRIOR,
)
