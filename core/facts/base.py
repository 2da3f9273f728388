"""How a prior asks for evidence without knowing who fetches it."""

from typing import ClassVar

from msgspec import Struct


class Need(Struct, frozen=True):
    """A request for one fact. Failures are reported under the name `source`."""

    source: ClassVar[str]


class Fact(Struct, frozen=True, tag=True, omit_defaults=True):
    """What a need brought back. The ledger keeps it under its class's name, so keep it small."""
