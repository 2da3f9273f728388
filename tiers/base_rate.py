"""The last resort: outcomes that nothing has priced get what their shape implies."""

from core.base_rates import filled
from core.estimate import Estimates
from tiers.case import Case, Move
from tiers.wording import some


def base_rate(case: Case, before: Estimates) -> Move | None:
    gaps = before.count(None)
    if not gaps:
        return None
    after = filled(case.shape, before, case.parameters.base_rate)
    if gaps < len(before):
        return Move(after, f"With no price, {some(gaps, len(before))} took the base rate.")
    return Move(after, "No price or other evidence was found: this is the base rate.", "base-rate")
