"""Trust a price only as far as its book deserves, pulling it toward the base rate."""

from core.estimate import Estimate, Estimates, clamp, toward
from tiers.case import Case, Move
from tiers.wording import largest_move


def shrinkage(case: Case, before: Estimates) -> Move | None:
    if all(estimate is None or estimate.firm for estimate in before):
        return None
    numbers = case.parameters.shrinkage

    def shrunk(estimate: Estimate, target: float) -> Estimate:
        # Steep, because ordinary spreads mislead little and very wide ones say almost nothing.
        doubt = estimate.sigma**4 / (estimate.sigma**4 + numbers.halfway_sigma**4)
        pull = toward(numbers.least, numbers.most, doubt)
        return estimate.moved_to(toward(estimate.p, target, pull))

    targets = _base_rates(case, before) if numbers.toward_base_rate else [0.5] * len(before)
    after = tuple(
        shrunk(estimate, target) if estimate and not estimate.firm else estimate
        for estimate, target in zip(before, targets, strict=True)
    )
    goal = "the base rate" if numbers.toward_base_rate else "50%"
    note = f"Doubt about the quotes pulled them toward {goal} {largest_move(before, after)}."
    return Move(after, note)


def _base_rates(case: Case, estimates: Estimates) -> list[float]:
    """The base rates, held inside each spread: however wide, a bid and an ask are real offers."""
    rates = case.base_rates()
    if prices := case.market or case.polymarket:
        for i, (estimate, quote) in enumerate(zip(estimates, prices.quotes, strict=True)):
            if estimate and quote:
                rates[i] = clamp(rates[i], min(quote.bid, estimate.p), max(quote.ask, estimate.p))
    return rates
