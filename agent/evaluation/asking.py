"""Ask a server one event after another, as the arena does, and watch what it costs."""

import time
from collections.abc import AsyncIterator, Sequence

import aiohttp
import stamina
from msgspec import Struct

from agent.evaluation.contract import Breach, check_reply, read_reply
from agent.evaluation.slate import Request
from agent.evaluation.target import Target
from agent.reply import Reply
from core.errors import MoorlineError

LIMIT_USD = 0.25
# What the next reply is assumed to cost, unless an earlier one cost more.
_NEXT_REPLY_USD = 0.20
_ARENA_TIMEOUT_S = 600
_WAKING_S = 30
_NO_ANSWER = (aiohttp.ClientError, TimeoutError)


class Trial(Struct, frozen=True):
    """`breach` is empty if the reply met the contract."""

    title: str
    seconds: float
    reply: Reply | None
    breach: str = ""

    @property
    def cost_usd(self) -> float:
        return self.reply.cost_usd if self.reply else 0.0


async def ask_all(target: Target, requests: Sequence[Request]) -> AsyncIterator[Trial]:
    """Stops early once another request to an uncapped server could pass the limit."""
    headers = {"Authorization": f"Bearer {target.token}"} if target.token else {}
    timeout = aiohttp.ClientTimeout(total=_ARENA_TIMEOUT_S)
    costs: list[float] = []
    async with aiohttp.ClientSession(headers=headers, timeout=timeout) as session:
        await _wake(session, target)
        for request in requests:
            trial = await _ask(session, target, request)
            yield trial
            costs.append(trial.cost_usd)
            # Without a reply, what was spent is unknown.
            may_overrun = not trial.reply or sum(costs) + max(_NEXT_REPLY_USD, *costs) >= LIMIT_USD
            if may_overrun and not target.is_capped:
                return


async def _wake(session: aiohttp.ClientSession, target: Target) -> None:
    # Our own server refuses connections until it has started. A deployed one just takes longer.
    tries = stamina.retry_context(
        on=_NO_ANSWER, attempts=None if target.is_capped else 2, timeout=_WAKING_S, wait_max=0.1
    )
    try:
        async for attempt in tries:
            with attempt:
                response = await session.get(
                    target.base / "health", timeout=aiohttp.ClientTimeout(total=_WAKING_S)
                )
                response.release()
    except _NO_ANSWER as error:
        raise MoorlineError(f"{target.base} does not answer ({type(error).__name__})") from None
    if response.status != 200:
        raise MoorlineError(f"{target.base / 'health'} answers HTTP {response.status}")


async def _ask(session: aiohttp.ClientSession, target: Target, request: Request) -> Trial:
    started, reply, breach = time.monotonic(), None, ""
    try:
        async with session.post(
            target.base / "predict", json=request, allow_redirects=False
        ) as response:
            body = await response.read()
        if response.status == 401:
            raise Breach("HTTP 401: set MOORLINE_PREDICT_TOKEN to the service's token")
        if response.status != 200:
            raise Breach(f"HTTP {response.status}")
        reply = read_reply(body)
        check_reply(reply, request["outcomes"])
    except Breach as error:
        breach = str(error)
    except _NO_ANSWER as error:
        breach = f"no reply ({type(error).__name__})"
    return Trial(request["title"], time.monotonic() - started, reply, breach)
