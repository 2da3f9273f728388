"""The one place where settings become running parts."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from agent.settings import Settings
from core.event import Event
from core.parameters import DEFAULT, Parameters
from ledger.store import Ledger
from tiers.engine import Engine

if TYPE_CHECKING:
    from sources.http import Web
    from sources.kalshi import Kalshi
    from sources.polymarket import Polymarket


@asynccontextmanager
async def open_engine(
    settings: Settings, *, parameters: Parameters = DEFAULT, record: bool = True
) -> AsyncIterator[Engine]:
    async with AsyncExitStack() as stack:
        ledger = None
        if record:
            ledger = Ledger(settings.home)
            stack.callback(ledger.close)
        kalshi = polymarket = None
        if settings.uses("kalshi") or settings.uses("polymarket"):
            web = await stack.enter_async_context(_open_web(settings))
            kalshi, polymarket = _kalshi(settings, web), _polymarket(settings, web)
        yield Engine(
            parameters=parameters,
            deadline_s=settings.deadline_s,
            kalshi=kalshi,
            polymarket=polymarket,
            recorder=ledger,
        )


async def describe_ticker(settings: Settings, ticker: str) -> Event | None:
    """The question behind a Kalshi ticker, if Kalshi may be asked and knows it."""
    async with _open_web(settings) as web:
        kalshi = _kalshi(settings, web)
        return await kalshi.describe(ticker) if kalshi else None


# Sources are imported only when used: aiohttp takes longer to load than an offline run takes.
@asynccontextmanager
async def _open_web(settings: Settings) -> AsyncIterator["Web"]:
    from sources.http import Web

    web = Web(dns_servers=settings.dns)
    try:
        yield web
    finally:
        await web.close()


def _kalshi(settings: Settings, web: "Web") -> "Kalshi | None":
    from sources.kalshi import Kalshi

    if not settings.uses("kalshi"):
        return None
    return Kalshi(web, url=settings.url("kalshi"), rps=settings.rps("kalshi"))


def _polymarket(settings: Settings, web: "Web") -> "Polymarket | None":
    from sources.polymarket import Polymarket

    if not settings.uses("polymarket"):
        return None
    return Polymarket(web, url=settings.url("polymarket"), rps=settings.rps("polymarket"))
