"""One reply that every generation of the arena's clients can read."""

from typing import Annotated, Any

from msgspec import Meta, Struct, to_builtins

from core.forecast import Forecast
from core.labels import yes_index
from core.shape import Kind

# The official client skips an event whose p_yes lies outside this range.
_P_YES_MIN, _P_YES_MAX = 0.01, 0.99


class Probability(Struct, frozen=True):
    """The chance that one outcome comes true."""

    market: str
    probability: Annotated[float, Meta(ge=0, le=1)]


class TraceStep(Struct, frozen=True):
    """What one tier did and where it left each outcome, or why a source gave nothing."""

    tier: str
    note: str
    probabilities: list[float | None]


class Reply(Struct, frozen=True, omit_defaults=True):
    """A forecast. `event_id` and `prediction` are present when the request had an `event_id`."""

    probabilities: list[Probability]
    p_yes: Annotated[float, Meta(ge=_P_YES_MIN, le=_P_YES_MAX)]
    rationale: str
    path: str
    shape: Kind
    id: str
    degraded: list[str]
    trace: list[TraceStep]
    cost_usd: float
    event_id: str | None = None
    prediction: dict[str, float] | None = None


def reply(forecast: Forecast) -> dict[str, Any]:
    """The forecast as plain JSON values."""
    event, decision = forecast.event, forecast.decision
    chances = forecast.chances
    trace = [TraceStep(step.tier, step.note, list(step.probabilities)) for step in decision.trace]
    trace += [
        TraceStep("degraded", str(failure), list(chances.values())) for failure in forecast.degraded
    ]
    answer = Reply(
        probabilities=[Probability(label, chance) for label, chance in chances.items()],
        p_yes=min(max(chances[event.outcomes[_subject(forecast)]], _P_YES_MIN), _P_YES_MAX),
        rationale=decision.rationale,
        path=decision.path,
        shape=decision.shape.kind,
        id=forecast.id,
        degraded=forecast.failed_sources,
        trace=trace,
        cost_usd=forecast.cost_usd,
        event_id=event.event_id or None,
        prediction=chances if event.event_id else None,
    )
    plain: dict[str, Any] = to_builtins(answer)
    return plain


def _subject(forecast: Forecast) -> int:
    """The outcome that `p_yes` is about: Yes, else the one `market_ticker` names, or the first."""
    yes = yes_index(forecast.event.outcomes)
    if yes is not None:
        return yes
    ticker, listing = forecast.event.market_ticker.upper(), forecast.evidence.kalshi
    if ticker and listing:
        for index, tie in enumerate(listing.ties):
            if tie and not tie.flipped and listing.book.markets[tie.index].id.upper() == ticker:
                return index
    return 0
