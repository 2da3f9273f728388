"""Whether the cheaper tiers have left the LLMs anything to add."""

from math import sqrt

from core.base_rates import filled
from core.estimate import Estimates
from tiers.case import Case


def leaves_doubt(case: Case, before: Estimates) -> bool:
    """Whether the open outcomes are unsure as a whole, or any one is very unsure.

    The whole's standard error at even odds is sqrt(sum(sigma^2) / sum(4 p (1 - p))), so a few
    unpriced long shots in a liquid field count for little.
    """
    parameters = case.parameters.llm
    unsure = [e for e in filled(case.shape, before, case.parameters.base_rate) if not e.firm]
    stake = max(1.0, sum(4 * e.p * (1 - e.p) for e in unsure))
    overall = sqrt(sum(e.sigma**2 for e in unsure) / stake)
    return overall > parameters.doubt or any(e.sigma > parameters.lone_doubt for e in unsure)


def is_contested(case: Case, before: Estimates) -> bool:
    """Whether any open outcome is priced outside the tails."""
    tail = case.parameters.anchor.tail
    return any(e and not e.firm and tail <= e.p <= 1 - tail for e in before)
