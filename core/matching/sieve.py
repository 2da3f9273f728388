"""A quick test that spares most candidates a close reading."""

from core.matching import vocabulary
from core.matching.reading import Reading, plain

_UNRELIABLE = (
    vocabulary.CANONICAL
    | vocabulary.UNDERSTOOD
    | vocabulary.UNDERSTOOD_IN_CONTESTS
    | vocabulary.UNDERSTOOD_OF_A_LEVEL
).union(*vocabulary.DIRECTIONS)


class Sieve:
    """Passes every text that could match a question, and few others."""

    def __init__(self, reading: Reading) -> None:
        named = {word for name in reading.names for word in name}
        groups = [*reading.names, *((word,) for word in reading.words if word not in named)]
        # A match holds some word of each group, unless that word has other spellings.
        self._needles = [
            group
            for group in groups
            if _UNRELIABLE.isdisjoint(group)
            and not any("_" in word or word in reading.asides for word in group)
        ]

    def passes(self, text: str) -> bool:
        text = text if text.isascii() and "." not in text and "'" not in text else plain(text)
        holds = text.lower().__contains__
        return all(any(map(holds, group)) for group in self._needles)
