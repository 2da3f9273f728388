"""Whatever else was learned, do not stray far from a liquid market."""

from math import copysign

from core.estimate import Estimates
from core.quotes import is_liquid
from tiers.case import Case, Move
from tiers.wording import largest_move


def guardrail(case: Case, before: Estimates) -> Move | None:
    if case.market is None:
        return None
    rail = case.parameters.guardrail
    estimates = list(before)
    for i, (estimate, quote) in enumerate(zip(before, case.market.quotes, strict=True)):
        if estimate is None or estimate.firm or quote is None or (price := quote.price) is None:
            continue
        # Only the part beyond the rail is pulled back, so there is no cliff at the rail.
        beyond = abs(estimate.p - price) - rail.gap
        if beyond > 0 and is_liquid(quote, case.parameters.quote):
            pull = copysign(rail.market_weight * beyond, price - estimate.p)
            estimates[i] = estimate.moved_to(estimate.p + pull)
    after = tuple(estimates)
    if after == before:
        return None
    note = f"That strays far from a liquid market, so it went back {largest_move(before, after)}."
    return Move(after, note, "guardrail-anchored")
