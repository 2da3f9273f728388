"""How much to attempt in the time that is left."""

from collections.abc import Sequence

from msgspec import Struct

from core.llm import Effort


class Plan(Struct, frozen=True):
    """`searches` is for each research pass. No phase runs longer than `phase_s`."""

    needs_s: float
    searches: int
    effort: Effort
    max_tokens: int
    phase_s: float

    @property
    def depth(self) -> int:
        """An answer serves any request whose plan is no deeper."""
        return self.searches


PLANS = (
    Plan(needs_s=60, searches=3, effort="medium", max_tokens=8000, phase_s=60),
    Plan(needs_s=8, searches=1, effort="low", max_tokens=4000, phase_s=30),
    Plan(needs_s=2, searches=0, effort="low", max_tokens=4000, phase_s=8),
)


def plan_for(seconds: float, plans: Sequence[Plan] = PLANS) -> Plan | None:
    """The most thorough plan that fits, if any does."""
    return next((plan for plan in plans if seconds >= plan.needs_s), None)
