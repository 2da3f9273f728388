"""Which asset a title is about. Any word not known to be harmless makes it another question."""

import re
from functools import lru_cache

from msgspec import Struct

from core.labels import fold
from core.matching.amounts import take_amounts
from core.matching.dates import Period, take_clocks, take_periods
from priors.assets.catalogue import ASSETS, Asset

_ANY_NAME = re.compile(rf"\b(?:{'|'.join(asset.names for asset in ASSETS)})\b")
_SERIES = re.compile(
    rf"KX({'|'.join(asset.series for asset in ASSETS if asset.series)})"
    r"(?:[DEUWY]?|(MAX|MIN)(?:[DWMY]|MON)?)(?:-|$)"
)
_LISTED = re.compile(r"(?:Will )?((?:[A-Z][\w&.'-]*,? ){1,4})\(([A-Z]{1,5})\)")
_WORD = re.compile(r"\w+|%")
# "Rises $5,000" is a change, not a level.
_CHANGE = re.compile(r"\b(?:rise|climb|fall|drop|dip)s? (?!to |above |below |under )")

RISING = frozenset({"high", "highest", "max", "maximum", "rise", "climb"})
FALLING = frozenset({"low", "lowest", "min", "minimum", "dip", "dips", "drop", "fall"})
TOUCHING = RISING | FALLING | {"hit", "hits", "reach", "reaches", "touch", "cross", "ever"}
CLOSING = frozenset({"close", "closes", "closing", "settle", "settlement", "finish", "end"})
NEARBY = frozenset({"today", "tomorrow", "week", "month", "year"})
_HARMLESS = (TOUCHING | CLOSING | NEARBY).union(
    re.findall(
        r"\w+",
        "will what how the a s of be is at on in to to_ by this get go price prices range value "
        "level index stock share shares spot futures front per ounce barrel trade trading usd "
        "usdt above below over under or and between et est edt noon eod day",
    )
)


class Wording(Struct, frozen=True):
    """`rest` is the title without the asset's name; `words`, without dates and amounts too.

    An asset known only by a ticker in brackets has a `company`, to check against the listing.
    """

    asset: Asset
    rest: str
    words: frozenset[str]
    periods: tuple[Period, ...]
    clocks: tuple[int, ...]
    company: str = ""


@lru_cache(maxsize=2048)
def read_wording(title: str, series: str) -> Wording | None:
    text, company = fold(title), ""
    named = {_named(name) for name in _ANY_NAME.findall(text)}
    if ticker := _SERIES.match(series):
        named.add(next(asset for asset in ASSETS if asset.series == ticker[1]))
    if not named and (listed := _LISTED.match(title)):
        named.add(Asset(listed[2], listed[2], "exchange", "lively_stock"))
        text, company = fold(title[listed.end() :]), fold(listed[1]).split()[0].strip(".,")
    if len(named) != 1 or _CHANGE.search(text):
        return None
    rest = _ANY_NAME.sub(" ", text)
    bare, clocks = take_clocks(rest.replace("noon", "12pm"))
    bare, periods = take_periods(bare)
    words = set(_WORD.findall(take_amounts(bare)[0]))
    if not (ticker or words <= _HARMLESS):
        return None
    if ticker and ticker[2]:
        words.add(ticker[2].lower())
    return Wording(named.pop(), rest, frozenset(words), periods, tuple(set(clocks)), company)


def _named(name: str) -> Asset:
    return next(asset for asset in ASSETS if re.fullmatch(asset.names, name))
