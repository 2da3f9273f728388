"""What the refit has learned from the ledger."""

from msgspec import Struct

from core.estimate import logistic, logit
from core.pooling import Horizon, Voice


class Table(Struct, frozen=True):
    """Learned corrections. The empty table changes nothing."""

    version: str = ""
    # The slope and intercept applied to the ensemble's log-odds.
    platt: tuple[float, float] = (1.0, 0.0)
    # By voice and horizon, the factor on the odds of that voice's weight against the market.
    trusts: dict[Voice, dict[Horizon, float]] = {}
    member_weights: dict[str, float] = {}

    def corrected_llm(self, p: float) -> float:
        slope, intercept = self.platt
        return logistic(slope * logit(p) + intercept)

    def trust(self, voice: Voice, horizon: Horizon) -> float:
        return self.trusts.get(voice, {}).get(horizon, 1.0)

    def member_weight(self, model: str) -> float:
        return self.member_weights.get(model, 1.0)


NO_TABLE = Table()
