"""Text on a page can fool every member at once, so short of a result they stay inside the rail.

The guardrail alone would not do: it takes back only part of a move, and making the answer
coherent afterwards can add to one.
"""

from math import copysign

from core.base_rates import filled
from core.coherence import project
from core.estimate import Estimates, clamp, toward
from core.quotes import is_liquid
from tiers.case import Case


def leashed(case: Case, before: Estimates, after: Estimates) -> Estimates:
    """`after`, or as much of the way to it as keeps every liquid price within the rail."""
    if case.market is None:
        return after
    gap, starts, ends = case.parameters.guardrail.gap, _final(case, before), _final(case, after)
    way = 1.0
    for quote, start, end in zip(case.market.quotes, starts, ends, strict=True):
        if quote is None or quote.price is None or not is_liquid(quote, case.parameters.quote):
            continue
        if abs(end - quote.price) > max(gap, abs(start - quote.price)):
            rail = quote.price + copysign(gap, end - quote.price)
            way = min(way, clamp((rail - start) / (end - start), 0.0, 1.0))
    if way == 1:
        return after
    rows = zip(after, starts, ends, strict=True)
    return tuple(e and e.moved_to(toward(p, q, way)) for e, p, q in rows)


def _final(case: Case, estimates: Estimates) -> tuple[float, ...]:
    whole = filled(case.shape, estimates, case.parameters.base_rate)
    return project([e.p for e in whole], [e.sigma for e in whole], case.shape)
