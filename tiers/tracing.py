"""Where a tracer hooks on to a forecast. Without one, a hook costs a look at one variable."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Literal, Protocol

from core.estimate import Estimates
from core.evidence import Failure
from core.forecast import Forecast
from tiers.case import Case, Move, Tier

Kind = Literal["forecast", "call", "tier"]
# Tells a span how its work came out.
Tell = Callable[[Forecast | Failure | Move | None], None]


class Tracer(Protocol):
    def span(self, kind: Kind, name: str) -> AbstractContextManager[Tell]:
        """A span inside whichever is open in this context."""


_TRACER: ContextVar[Tracer | None] = ContextVar("tracer", default=None)
_UNTRACED: AbstractContextManager[Tell] = nullcontext(lambda _: None)


def forecast_span(tracer: Tracer | None) -> AbstractContextManager[Tell]:
    """The span that the others go in, also from tasks started inside it."""
    return _UNTRACED if tracer is None else _in_force(tracer)


def call_span(name: str) -> AbstractContextManager[Tell]:
    tracer = _TRACER.get()
    return _UNTRACED if tracer is None else tracer.span("call", name)


def traced(name: str, tier: Tier) -> Tier:
    if (tracer := _TRACER.get()) is None:
        return tier

    def in_span(case: Case, before: Estimates) -> Move | None:
        with tracer.span("tier", name) as tell:
            tell(move := tier(case, before))
            return move

    return in_span


@contextmanager
def _in_force(tracer: Tracer) -> Iterator[Tell]:
    token = _TRACER.set(tracer)
    try:
        with tracer.span("forecast", "") as tell:
            yield tell
    finally:
        _TRACER.reset(token)
