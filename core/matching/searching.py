"""What to type into a venue's search box."""

import re

from core.matching.amounts import take_amounts
from core.matching.reading import LONGEST, plain
from core.matching.vocabulary import FILLER, NEGATIONS

_WORD = re.compile(r"[\w&-]*\w")
_MOST_WORDS = 12


def search_words(title: str) -> str:
    """The title's telling words. Thresholds are left out, as events are titled without them."""
    if len(title) > LONGEST:
        return ""
    found = _WORD.findall(take_amounts(plain(title))[0])
    words = [word for word in found if word.lower() not in FILLER | NEGATIONS]
    return " ".join(words[:_MOST_WORDS])
