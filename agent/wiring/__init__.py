"""The one place where settings become running parts. A part is imported only if it is used."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from agent.settings import Settings
from agent.wiring.llm import llm_stage
from agent.wiring.markets import markets
from agent.wiring.parts import Parts
from agent.wiring.priors import facts_stage
from agent.wiring.storage import recorder, tables
from agent.wiring.tracing import tracer
from tiers.engine import Engine


@asynccontextmanager
async def open_parts(settings: Settings) -> AsyncIterator[Parts]:
    async with AsyncExitStack() as stack:
        yield Parts(settings, stack)


@asynccontextmanager
async def open_engine(settings: Settings, *, record: bool = True) -> AsyncIterator[Engine]:
    """Without `record`, the engine neither writes to the ledger nor learns from it."""
    async with open_parts(settings) as parts:
        yield await build_engine(parts, record=record)


async def build_engine(parts: Parts, *, record: bool = True) -> Engine:
    return Engine(
        tracer=tracer(parts),  # First, so that it is closed last.
        parameters=parts.settings.parameter_set(),
        deadline_s=parts.settings.deadline_s,
        markets=markets(parts),
        stages=[
            stage for stage in (facts_stage(parts, reads_ledger=record), llm_stage(parts)) if stage
        ],
        tables=await tables(parts) if record else None,
        recorder=await recorder(parts) if record else None,
    )
