"""Start from the market: Kalshi's book, or the prices that came with the request."""

from core.estimate import Estimates
from tiers.case import Case, Move
from tiers.wording import some


def quote(case: Case, _: Estimates) -> Move | None:
    if case.market is None:
        return None
    estimates = case.market.for_outcomes(case.market.markets)
    priced = [estimate for estimate in estimates if estimate]
    settled = sum(estimate.sigma == 0 for estimate in priced)
    count = len(estimates)
    live = case.market.listing is case.evidence.kalshi
    origin = "Kalshi" if live else "The request"
    if settled == count:
        return Move(estimates, f"{origin} has settled {some(count, count)}.", "settled")
    note = f"{origin} prices {some(len(priced), count)}"
    note += f", {settled} of them settled." if settled else "."
    return Move(estimates, note, "kalshi-anchor" if live else "quoted")
