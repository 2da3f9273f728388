"""The stage that fetches what the priors need, all at once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from core.evidence import Evidence
from core.facts import AnyFact
from core.facts.base import Need
from priors import PRIORS
from tiers.case import Case
from tiers.chain import estimates_before
from tiers.fetching.stage import attempt
from tiers.priors import inquiry_of, leaves_doubt

# By the kind of need it meets: a call that gives the fact, or `None` if there is no such thing.
Fetchers = Mapping[type[Need], Callable[[Any], Awaitable[AnyFact | None]]]

# A slow data source must leave time for the stages after it.
PATIENCE_S = 6.0


@dataclass(frozen=True)
class FactsStage:
    fetchers: Fetchers
    name: str = "priors"

    async def gather(self, case: Case, *, by: float) -> Evidence:
        inquiry = inquiry_of(case) if self.fetchers else None
        if inquiry is None or not leaves_doubt(case, estimates_before("priors", case)):
            return case.evidence
        needs = (need for prior in PRIORS for need in prior.needs(inquiry))
        return await self.fetch(needs, case.evidence, by=by)

    async def fetch(self, needs: Iterable[Need], evidence: Evidence, *, by: float) -> Evidence:
        """`evidence` with the facts added. A need whose source is off is passed over."""
        wanted = [need for need in dict.fromkeys(needs) if type(need) in self.fetchers]
        if not wanted:
            return evidence
        by = min(by, asyncio.get_running_loop().time() + PATIENCE_S)
        failures = list(evidence.failures)
        calls = (attempt(n.source, self.fetchers[type(n)](n), by, failures) for n in wanted)
        facts = filter(None, await asyncio.gather(*calls))
        return replace(evidence, facts=(*evidence.facts, *facts), failures=tuple(failures))
