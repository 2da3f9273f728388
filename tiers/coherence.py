"""Make the answer obey the event's shape."""

from core.coherence import project
from core.estimate import Estimates
from core.shape import Kind, Shape
from tiers.case import Case, Move
from tiers.wording import largest_move

_RULES = {
    Kind.ONE_OF: "Exactly one outcome comes true",
    Kind.AT_MOST_ONE: "At most one outcome comes true",
    Kind.TOP_K: "Exactly {k} outcomes come true",
    Kind.LADDER: "No rung is likelier than an easier one",
    Kind.INDEPENDENT: "Each outcome stands alone",
}


def coherence(case: Case, before: Estimates) -> Move:
    known = [estimate for estimate in before if estimate]
    ps = project([e.p for e in known], [e.sigma for e in known], case.shape)
    after = tuple(estimate.moved_to(p) for estimate, p in zip(known, ps, strict=True))
    effect = "" if after == before else f", which moved the answer {largest_move(before, after)}"
    return Move(after, f"{_rule(case.shape)}{effect}.")


def _rule(shape: Shape) -> str:
    rule = _RULES[shape.kind].format(k=shape.k)
    return f"{rule} ({shape.reason})" if shape.reason else rule
