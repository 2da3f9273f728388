"""What every stage shares: its interface, and calls that fail by name instead of raising."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import Protocol, TypeVar

from core.errors import LedgerError, SourceError
from core.evidence import Evidence, Failure
from tiers.case import Case
from tiers.fetching.curfew import CURFEW
from tiers.tracing import call_span

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Stage(Protocol):
    @property
    def name(self) -> str: ...

    async def gather(self, case: Case, *, by: float) -> Evidence:
        """The case's evidence, with more added if it leaves doubt. `by` is a loop time."""


async def attempt(
    name: str, call: Awaitable[T], by: float, failures: list[Failure], *, essential: bool = False
) -> T | None:
    """The call's result by the time `by`, or `None` with the reason added to `failures`.

    An `essential` call keeps its time when the process is stopping.
    """
    with call_span(name) as tell:
        try:
            async with asyncio.timeout_at(by) if essential else CURFEW.timeout_at(by):
                return await call
        except TimeoutError:
            reason = "timed out"
        except SourceError as error:
            reason = error.reason
        except LedgerError as error:
            reason = str(error)
        except Exception as error:  # A fault of ours in one source must not cost the answer.
            logger.exception("%s failed unexpectedly", name)
            reason = f"unexpected {type(error).__name__}"
        tell(failure := Failure(name, reason))
    failures.append(failure)
    return None
