"""Pooling a prior's or the ensemble's view with what the markets say."""

from collections.abc import Sequence
from math import sqrt

from core.estimate import Estimate, Estimates, clamp
from core.pooling import Voice, pool, trusted
from tiers.case import Case


def weigh_in(
    case: Case, voice: Voice, before: Estimates, view: Estimates, weights: Sequence[float]
) -> Estimates:
    """The view where nothing else has spoken, and the pool of both wherever there is doubt."""
    trust = case.table.trust(voice, case.horizon)
    after = []
    for market, opinion, weight in zip(before, view, weights, strict=True):
        if market is None or opinion is None or market.firm:
            after.append(market or opinion)
        else:
            share = trusted(weight, trust)
            sigma = sqrt(((1 - share) * market.sigma) ** 2 + (share * opinion.sigma) ** 2)
            after.append(Estimate(clamp(pool(market.p, opinion.p, share)), sigma))
    return tuple(after)


def open_prices(estimates: Estimates) -> tuple[float | None, ...]:
    """The estimates that a view is pooled with, for the record."""
    return tuple(None if e is None or e.firm else e.p for e in estimates)
