"""Paying once for a question, however many ask it.

Callers in one process wait on one flight. Between processes, and afterwards, the shelf tells a
flight whether its answer is there already or being bought.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from core.errors import LedgerError
from core.evidence import Failure
from core.facts.briefing import BriefingFact
from core.panel import Panel, Shelf
from tiers.fetching.curfew import CURFEW
from tiers.fetching.panel.calls import BUDGET, clock
from tiers.fetching.panel.sitting import Sitting
from tiers.fetching.stage import attempt

# How long an answer is kept at most if some of its calls failed, and if they all did.
_FLAWED_S, _FAILED_S = 60.0, 2.0
_POLL_S = 0.05
# A sitting ends this early, so that those who wait for it get it by their own deadline.
_HANDOVER_S = 0.15


class Result(Struct, frozen=True):
    """Between callers, the panel's vectors follow the outcomes in sorted order."""

    panel: Panel
    failures: tuple[Failure, ...]
    background: tuple[BriefingFact, ...] = ()


@dataclass
class _Flight:
    sitting: Sitting
    order: list[int]
    task: asyncio.Task[Result] = field(init=False)
    callers: list[object] = field(default_factory=list)
    sat: bool = False
    billed_usd: float = 0.0

    def so_far(self) -> Result:
        if not self.sat:
            return Result(Panel(), (Failure("llm", "timed out waiting for another worker"),))
        sitting = self.sitting
        panel, background = sitting.panel.reordered(self.order), tuple(sitting.background.facts)
        return Result(panel, sitting.calls.shortfalls(), background)

    def bill(self) -> float:
        """What has been spent since the last bill."""
        due = max(0.0, self.sitting.calls.tab.usd - self.billed_usd)
        self.billed_usd += due
        return due


async def _wait(task: asyncio.Task[Result], by: float) -> None:
    try:
        async with CURFEW.timeout_at(by):
            await asyncio.wait((task,))
    except TimeoutError:
        pass
    except asyncio.CancelledError:
        # After a stall the engine's cut-off lands together with this deadline. Nothing is awaited
        # from here on, so returning is as quick as giving way, and keeps the votes and the cost.
        if clock() < by:
            raise


class Sharing:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._flights: dict[tuple[str, int], _Flight] = {}

    async def get(
        self, key: str, sitting: Sitting, labels: Sequence[str], *, keep_s: float, by: float
    ) -> tuple[Result, float]:
        """As much of the answer as there is by `by`, in the order of `labels`, and its cost.

        The earliest caller still waiting pays. The flight is cancelled when the last one leaves.
        """
        order = sorted(range(len(labels)), key=labels.__getitem__)
        name, caller = (key, sitting.plan.depth), object()
        if (flight := self._flights.get(name)) is None:
            flight = self._flights[name] = _Flight(sitting, order)
            flight.task = asyncio.create_task(self._fly(key, flight, keep_s, by - _HANDOVER_S))
        flight.callers.append(caller)
        try:
            await _wait(flight.task, by)
            result = flight.task.result() if flight.task.done() else flight.so_far()
            pays = flight.callers[0] is caller
            cost = flight.bill() if pays else 0.0
        finally:
            flight.callers.remove(caller)
            if not flight.callers:
                del self._flights[name]
                flight.task.cancel()
        panel = result.panel.reordered(sorted(range(len(order)), key=order.__getitem__))
        is_own = cost > 0 or (flight.sat and flight.sitting is sitting)
        return replace(result, panel=replace(panel, shared=not is_own)), cost

    async def _fly(self, key: str, flight: _Flight, keep_s: float, by: float) -> Result:
        sitting, shelf, depth = flight.sitting, self._shelf, flight.sitting.plan.depth
        try:
            try:
                if kept := await self._kept_or_claimed(key, sitting, by):
                    return kept
            except LedgerError as error:
                sitting.calls.failures.append(Failure("llm-sharing", str(error)))
            flight.sat = True
            # It keeps its own time. This is so that a fault in it loses neither votes nor cost.
            await attempt("llm", sitting.run(by), by + 1, sitting.calls.failures, essential=True)
            result = flight.so_far()
            # Neither a free source that is down nor a short budget is a reason to pay again sooner.
            free = {need.source for need in sitting.background.needs}
            if len(result.panel.answers) == len(sitting.models):
                free.add(BUDGET)
            if any(failure.source not in free for failure in result.failures):
                keep_s = min(keep_s, _FLAWED_S if result.panel.answers else _FAILED_S)
            shelf.put(key, depth, msgspec.json.encode(result), keep_s)
            return result
        finally:
            shelf.release(key, depth)

    async def _kept_or_claimed(self, key: str, sitting: Sitting, by: float) -> Result | None:
        """The answer that another has bought, or `None` once it falls to this flight to buy it."""
        plan, lease_s = sitting.plan, by - clock() + 2 * _HANDOVER_S
        while (found := await self._shelf.take(key, plan.depth, lease_s)) is False:
            await asyncio.sleep(_POLL_S)
            # With half its time gone the plan would not finish, so then only look.
            lease_s = by - clock() + 2 * _HANDOVER_S if by - clock() > plan.needs_s / 2 else 0.0
        try:
            return None if found is True else msgspec.json.decode(found, type=Result)
        except ValueError:
            raise LedgerError("a kept answer is damaged") from None
