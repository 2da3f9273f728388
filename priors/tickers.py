"""The month or day in a Kalshi ticker: "KXU3-26OCT-T4.3", "KXHIGHLAX-26SEP05"."""

import re

from core.matching.dates import MONTHS, Period

_DATED = re.compile(rf"\w+-(\d\d)({'|'.join(MONTHS).upper()})([0-3]\d)?(?:-|$)")


def period_of(ticker: str) -> Period | None:
    if coded := _DATED.match(ticker):
        month = MONTHS.index(coded[2].lower()) + 1
        return Period("in", 2000 + int(coded[1]), month, int(coded[3] or 0))
    return None
