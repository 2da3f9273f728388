"""Every tunable number, in one typed object, and the two named sets of them."""

from hashlib import blake2b
from typing import TypeVar

import msgspec

from core.parameters.llm import PUBLISHED_LLM, LlmParameters
from core.parameters.market import (
    AnchorParameters,
    BaseRateParameters,
    CurveParameters,
    Group,
    GuardrailParameters,
    PolymarketParameters,
    QuoteParameters,
    ShrinkageParameters,
)
from core.parameters.priors import PriorParameters

G = TypeVar("G", bound=Group)


class Parameters(Group, frozen=True):
    name: str = "default"
    quote: QuoteParameters = QuoteParameters()
    curve: CurveParameters = CurveParameters()
    anchor: AnchorParameters = AnchorParameters()
    polymarket: PolymarketParameters = PolymarketParameters()
    shrinkage: ShrinkageParameters = ShrinkageParameters()
    priors: PriorParameters = PriorParameters()
    llm: LlmParameters = LlmParameters()
    guardrail: GuardrailParameters = GuardrailParameters()
    base_rate: BaseRateParameters = BaseRateParameters()

    @property
    def version(self) -> str:
        """The name and a digest of the values, so that no two different sets share a version."""
        return f"{self.name}-{blake2b(msgspec.json.encode(self), digest_size=4).hexdigest()}"

    def changed(self, values: dict[str, float]) -> "Parameters":
        """A copy with some numbers replaced, each named like `shrinkage.slope`."""
        result = self
        for name, value in values.items():
            result = _with(result, name, value)
        return result


def _with(group: G, name: str, value: float) -> G:
    field, _, rest = name.partition(".")
    inner = _with(getattr(group, field), rest, value) if rest else value
    return msgspec.structs.replace(group, **{field: inner})


DEFAULT = Parameters()

PUBLISHED = Parameters(
    name="published",
    quote=QuoteParameters(depth_weight=1.0, log_odds_mid=False, last_trade_spread=None),
    curve=CurveParameters(sigma=None),
    anchor=AnchorParameters(shrink=0.03),
    polymarket=PolymarketParameters(weight_cap=1.0),
    shrinkage=ShrinkageParameters(
        least=0.02, most=0.30, halfway_sigma=0.08, toward_base_rate=False, slope=1.0
    ),
    priors=PriorParameters(doubt_sigma=1.0),
    llm=PUBLISHED_LLM,
    base_rate=BaseRateParameters(coverage=1.0, independent=0.5, ladder_fan=0.0),
)
