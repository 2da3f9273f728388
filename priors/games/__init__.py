"""Who wins one game: its final score, else its moneyline, else Elo."""

from priors.games.pricing import needs, view
from priors.games.question import matchup_of
from priors.prior import Prior

__all__ = ["PRIOR", "matchup_of"]

PRIOR = Prior("games", view, needs)
