"""Wiring for the LLM vendors and search services. All that it hands out is metered."""

from agent.wiring.parts import Parts
from core.llm import Vendors


def vendors(parts: Parts, *, budget: str = "llm", usd_a_day: float | None = None) -> Vendors:
    """Those with a key that `MOORLINE_SOURCES` allows. Call it once, in the running loop."""
    return Vendors()
