"""Wiring for the ledger's analogues, and the sentence model if there is one to use."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from agent.settings import SOURCES, Settings
from agent.wiring.parts import Parts
from core.facts.analogues import AnalogueFact, AnalogueNeed
from core.facts.base import Need
from ledger.analogues import Analogues
from tiers.fetching.facts import Fetchers

if TYPE_CHECKING:
    from core.analogues.index import Embed

_EXTRA = ("onnxruntime", "tokenizers", "huggingface_hub")

_LookUp = Callable[[AnalogueNeed], Awaitable[AnalogueFact | None]]


class _WhileUseful(Mapping[type[Need], _LookUp]):
    """Empty while the ledger holds no outcome, which lets an offline engine skip the stage."""

    def __init__(self, analogues: Analogues) -> None:
        self._analogues = analogues

    def __len__(self) -> int:
        return 0 if self._analogues.is_idle() else 1

    def __iter__(self) -> Iterator[type[Need]]:
        return iter([AnalogueNeed] * len(self))

    def __getitem__(self, need: type[Need]) -> _LookUp:
        if need is AnalogueNeed and self:
            return self._analogues.look_up
        raise KeyError(need)


def fetchers(parts: Parts) -> Fetchers:
    analogues = Analogues(parts.ledger, model_loader(parts.settings))
    parts.stack.callback(analogues.close)
    return _WhileUseful(analogues)


def model_loader(settings: Settings) -> "Callable[[], Embed] | None":
    """A user who lists the only sources to call has not allowed the hub, but may name a folder."""
    name = settings.embeddings
    is_at_hand = set(settings.sources) == set(SOURCES) or Path(name).expanduser().is_dir()
    if name == "none" or not is_at_hand or not all(map(find_spec, _EXTRA)):
        return None

    def load() -> "Embed":
        from sources.embeddings import SentenceModel

        return SentenceModel(name)

    return load
