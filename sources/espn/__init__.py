"""ESPN's unofficial site API: games, lines, results and injuries."""

from sources.espn.client import Espn

__all__ = ["Espn"]
