"""What the members are told beside the research: the priors' views, precedents and background."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from core.evidence import Failure
from core.facts.analogues import AnalogueFact
from core.facts.base import Need
from core.facts.briefing import BriefingFact
from priors.briefing import briefing_needs
from tiers.case import Case
from tiers.fetching.panel.calls import Calls
from tiers.fetching.panel.question import clipped
from tiers.priors import inquiry_of, views

# By the kind of need it meets: a call that gives lines of text.
Readers = Mapping[type[Need], Callable[[Any], Awaitable[Sequence[str]]]]

_LINES_A_SOURCE, _LINE_CHARS = 10, 200


def notes(case: Case, *, shows_prices: bool) -> list[str]:
    """Lines from the evidence in hand. Manifold's view is a market's price."""
    found = views(case)[0]
    lines = [
        f"{kind} model: {view.note}"
        for kind, view in found.items()
        if shows_prices or kind != "manifold"
    ]
    precedents = (fact for fact in case.evidence.facts if isinstance(fact, AnalogueFact))
    return lines + [f"similar question: {one}" for fact in precedents for one in fact.examples]


@dataclass
class Background:
    """The briefing sources for one sitting, and the `facts` that they have given."""

    readers: Readers = field(default_factory=dict)
    needs: Sequence[Need] = ()
    facts: list[BriefingFact] = field(default_factory=list)

    @classmethod
    def of(cls, case: Case, readers: Readers) -> "Background":
        inquiry = inquiry_of(case) if readers else None
        needs = briefing_needs(inquiry) if inquiry else ()
        return cls(readers, [need for need in needs if type(need) in readers])

    def lines(self) -> list[str]:
        facts = sorted(self.facts, key=lambda fact: fact.source)
        return [f"{fact.source}: {line}" for fact in facts for line in fact.lines]

    @asynccontextmanager
    async def meanwhile(self, calls: Calls, by: float) -> AsyncIterator[None]:
        """Read while the block runs. Nothing waits for a source that is slower than that."""
        tasks = [asyncio.create_task(calls.make(n.source, self._read(n), by)) for n in self.needs]
        try:
            yield
        finally:
            for need, task in zip(self.needs, tasks, strict=True):
                if task.cancel():
                    calls.failures.append(Failure(need.source, "was slower than the research"))

    async def _read(self, need: Need) -> None:
        if lines := await self.readers[type(need)](need):
            kept = tuple(clipped(line, _LINE_CHARS) for line in lines[:_LINES_A_SOURCE])
            self.facts.append(BriefingFact(need.source, kept))
