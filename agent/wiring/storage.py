"""Wiring for the ledger."""

from agent.wiring.parts import Parts
from core.ports import Recorder, Tables


async def recorder(parts: Parts) -> Recorder:
    return parts.ledger


async def tables(parts: Parts) -> Tables | None:
    return None
