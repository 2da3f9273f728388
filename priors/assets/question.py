"""What is asked of an asset: its price at one time, or its high or low until then."""

import re
from datetime import date, datetime, time, timedelta
from math import inf

from dateutil.relativedelta import FR, SU, relativedelta
from msgspec import Struct

from core.matching.dates import MONTHS
from core.matching.reading import LONGEST
from priors.assets.catalogue import Asset
from priors.assets.clocks import NEW_YORK
from priors.assets.returns import Measure
from priors.assets.wording import CLOSING, FALLING, NEARBY, RISING, TOUCHING, Wording, read_wording
from priors.numeric import Range, Ranges, find_ranges, for_yes, stated_amount
from priors.prior import Inquiry

_TICKER_HOUR = re.compile(rf"\w+-(\d\d)({'|'.join(MONTHS).upper()})(\d\d)([01]\d|2[0-3])(?:-|$)")
_ANY_TIME = re.compile(r"\bat any (?:point|time)|\bif any\b|\bever\b", re.IGNORECASE)
_DAY_ENDS = {"coin": time(23, 59, 59), "exchange": time(16), "futures": time(17)}
_SESSION = timedelta(hours=6.5)
_FURTHEST = timedelta(days=5 * 366)
# A close time this near the end of the title's day is taken as the exact moment meant.
_SAME_DAY = timedelta(hours=26)


class Question(Struct, frozen=True):
    """`start` is when a high or low began to count, if the title says.

    A `sideless` level was named with no word on whether it lies above the price or below.
    """

    asset: Asset
    ranges: Ranges
    measure: Measure
    end: datetime
    start: datetime | None = None
    sideless: bool = False
    company: str = ""


def read_question(inquiry: Inquiry) -> Question | None:
    title = inquiry.title
    wording = len(title) <= LONGEST and read_wording(title, inquiry.ticker.partition("-")[0])
    if not wording or len(wording.periods) > 1 or len(wording.clocks) > 1:
        return None
    start, last_day = _days(wording, inquiry)
    end = _end(wording, last_day, inquiry)
    touches = _is_touch(wording, inquiry)
    if end is None or not timedelta(0) < end - inquiry.now < _FURTHEST or touches is None:
        return None
    ranges = find_ranges(inquiry)
    level = _level(wording, inquiry) if touches and not ranges else None
    ranges = ranges or level
    if ranges is None or ranges.unit not in ("", "$", "usd") or ranges.subject:
        return None
    if not touches:
        return Question(wording.asset, ranges, "close", end, company=wording.company)
    measure = _extreme(wording, ranges)
    if measure is None or (start and start > inquiry.now):
        return None
    sideless = level is not None and wording.words.isdisjoint(RISING | FALLING)
    return Question(wording.asset, ranges, measure, end, start, sideless, wording.company)


def _is_touch(wording: Wording, inquiry: Inquiry) -> bool | None:
    """`None` where it could be either, as with "above $100 by June"."""
    deadline = "by" in wording.words or any(p.relation != "in" for p in wording.periods)
    closes = not wording.words.isdisjoint(CLOSING - {"end"})
    if not wording.words.isdisjoint(TOUCHING) or _ANY_TIME.search(inquiry.rules):
        later = any(period.relation == "after" for period in wording.periods)
        return None if closes or later else True
    stretch = any(not p.day for p in wording.periods) or wording.words & {"week", "month", "year"}
    return None if deadline or (stretch and wording.words.isdisjoint(CLOSING)) else False


def _level(wording: Wording, inquiry: Inquiry) -> Ranges | None:
    """The range meant by "reach $100" or "dip to $50"."""
    amount = stated_amount(inquiry.event)
    if amount is None or (level := amount.span.low) is None or level != amount.span.high:
        return None
    yes = Range(-inf, level) if wording.words & FALLING else Range(level, inf)
    return for_yes(inquiry.event, yes, amount.unit)


def _extreme(wording: Wording, ranges: Ranges) -> Measure | None:
    if wording.words & {"how", "highest", "lowest", "max", "min", "maximum", "minimum"}:
        high, low = bool(wording.words & RISING), bool(wording.words & FALLING)
    else:
        high = all(one.high == inf for one in ranges.each if one) and not wording.words & FALLING
        low = all(one.low == -inf for one in ranges.each if one) and not wording.words & RISING
    return None if high == low else "high" if high else "low"


def _days(wording: Wording, inquiry: Inquiry) -> tuple[datetime | None, date | None]:
    """When the title's period starts, and its last day."""
    today = inquiry.now.astimezone(NEW_YORK).date()
    if wording.periods:
        period = wording.periods[0].near(inquiry.resolves_at or inquiry.now + timedelta(days=150))
        last = period.last_day
        if period.relation != "in" or "end of" in wording.rest:
            return None, last
        first = last if period.day else last.replace(month=period.month or 1, day=1)
    elif len(nearby := wording.words & NEARBY) == 1:
        week_end = SU if wording.asset.calendar == "coin" else FR
        first, last = {
            "today": (today, today),
            "tomorrow": (today + timedelta(1),) * 2,
            "week": (today - timedelta(today.weekday()), today + relativedelta(weekday=week_end)),
            "month": (today.replace(day=1), today + relativedelta(day=31)),
            "year": (today.replace(month=1, day=1), today.replace(month=12, day=31)),
        }[min(nearby)]
    else:
        return None, None
    return datetime.combine(first, time(), NEW_YORK), last


def _end(wording: Wording, day: date | None, inquiry: Inquiry) -> datetime | None:
    """The hour in a coin's ticker, else the title's own, else the close time if its day agrees."""
    calendar, closes = wording.asset.calendar, inquiry.resolves_at
    if calendar == "coin" and (coded := _TICKER_HOUR.match(inquiry.ticker)):
        month = MONTHS.index(coded[2].lower()) + 1
        first = datetime(2000 + int(coded[1]), month, 1, int(coded[4]), tzinfo=NEW_YORK)
        return first + timedelta(int(coded[3]) - 1)
    if day is None:
        return closes
    if wording.clocks:
        return datetime.combine(day, time(), NEW_YORK) + timedelta(minutes=wording.clocks[0])
    day_end = datetime.combine(day, _DAY_ENDS[calendar], NEW_YORK)
    if closes is None:
        return day_end
    if calendar == "exchange":  # Its day ends at the bell, whenever betting on it stops.
        is_intraday = day_end - _SESSION < closes < day_end and wording.words.isdisjoint(CLOSING)
        return closes if is_intraday else day_end
    return closes if abs(closes - day_end) < _SAME_DAY else day_end
