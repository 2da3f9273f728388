"""Trust a price only as far as its book deserves, pulling it toward the base rate."""

from core.estimate import Estimate, Estimates, toward
from tiers.case import Case, Move
from tiers.wording import largest_move


def shrinkage(case: Case, before: Estimates) -> Move | None:
    if all(estimate is None or estimate.firm for estimate in before):
        return None
    numbers = case.parameters.shrinkage

    def shrunk(estimate: Estimate, target: float) -> Estimate:
        doubt = estimate.sigma**2 / (estimate.sigma**2 + numbers.halfway_sigma**2)
        pull = toward(numbers.least, numbers.most, doubt)
        return estimate.moved_to(toward(estimate.p, target, pull))

    targets = case.base_rates() if numbers.toward_base_rate else [0.5] * len(before)
    after = tuple(
        shrunk(estimate, target) if estimate and not estimate.firm else estimate
        for estimate, target in zip(before, targets, strict=True)
    )
    goal = "the base rate" if numbers.toward_base_rate else "50%"
    note = f"Doubt about the quotes pulled them toward {goal} {largest_move(before, after)}."
    return Move(after, note)
