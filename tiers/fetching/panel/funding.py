"""Fitting a sitting to the day's budget. Research and effort give way before a member does."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from core.errors import SourceError
from core.llm import Budget, Earmark, Model
from core.panel import Finding
from tiers.fetching.curfew import CURFEW
from tiers.fetching.panel import prompts
from tiers.fetching.panel.plan import Plan
from tiers.fetching.panel.question import PosedQuestion
from tiers.fetching.panel.schemas import member_schema


@dataclass
class Funding:
    """The members' money, set aside so that no search, of this event or another, takes it."""

    budget: Budget
    models: Sequence[Model]
    earmark: Earmark | None = None

    async def fit(
        self, plan: Plan, question: PosedQuestion, findings: Sequence[Finding], *, by: float
    ) -> Plan:
        """The most thorough form of `plan` under which every member can be paid.

        With nothing in hand, it waits until `by` for calls in flight to hand back enough for the
        leanest. If even that does not fit, each member takes its chance.
        """
        options = plan.and_cheaper()
        with suppress(TimeoutError):  # SDKs that are slow to give a price leave the plan whole.
            async with CURFEW.timeout_at(by):
                for plan in options:
                    quotes = (_ceiling(model, question, findings, plan) for model in self.models)
                    usd = sum(await asyncio.gather(*quotes))
                    wait = plan is options[-1] and self.earmark is None
                    if found := await self.budget.set_aside(usd, held=self.earmark, wait=wait):
                        self.earmark = found
                        break
        return plan

    def close(self) -> None:
        if self.earmark:
            self.budget.release(self.earmark)


async def _ceiling(
    model: Model, question: PosedQuestion, findings: Sequence[Finding], plan: Plan
) -> float:
    try:
        return await model.ceiling(
            prompts.member_system(question),
            prompts.member_prompt(question, findings),
            schema=member_schema(question, figures=bool(findings)),
            max_tokens=plan.max_tokens,
        )
    except SourceError:  # Its own call will fail too, and say why.
        return 0.0
