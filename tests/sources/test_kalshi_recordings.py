"""Replies recorded from Kalshi, served from loopback and compared with their own raw fields."""

import json
import random
from collections import defaultdict

import pytest

from core.event import Event
from core.market import Span
from sources.http import Web
from sources.kalshi import Kalshi
from tests.support.kalshi import FakeKalshi, event

RECORDINGS = [
    "event_exclusive_30_outcomes",
    "event_game_mlb",
    "event_game_soccer_three_way",
    "event_game_two_team",
    "event_ladder_spread_wide_quotes",
    "event_ladder_totals",
    "event_range_buckets_btc_settled",
    "event_range_buckets_weather",
    "events_page_binary_and_open_field",
    "historical_markets",
    "market_binary",
    "markets_btc_ladder_first_page",
    "markets_fed_decision",
    "markets_settled_and_closed",
]


@pytest.fixture
def recorded(shared):
    return lambda name: json.loads((shared / f"wire/kalshi/{name}.json").read_bytes())


@pytest.fixture
async def served(recorded):
    cutoff = recorded("historical_cutoff")
    web = Web()
    async with FakeKalshi(
        cutoff=cutoff["market_settled_ts"], routes={"/historical/cutoff": cutoff}
    ) as fake:
        yield fake, Kalshi(web, url=fake.url, rps=1e6)
        await web.close()


def events_in(reply):
    if "events" in reply:
        return reply["events"]
    if "event" in reply:
        return [{**reply["event"], "markets": reply["markets"]}]
    if "series_ticker" in reply:
        return [reply]
    groups = defaultdict(list)
    for row in reply.get("markets") or [reply["market"]]:
        groups[row["event_ticker"]].append(row)
    return [event(ticker, rows) for ticker, rows in groups.items()]


def assert_reads_as(row, quote, result):
    assert (quote.bid, quote.ask) == (float(row["yes_bid_dollars"]), float(row["yes_ask_dollars"]))
    assert quote.last == (float(row["last_price_dollars"]) or None)
    assert quote.volume == float(row["volume_fp"])
    assert result == {"yes": True, "no": False, "": None}[row["result"]]


@pytest.mark.parametrize("name", RECORDINGS)
async def test_every_market_reads_right_by_label_in_any_order_and_by_ticker(served, recorded, name):
    fake, kalshi = served
    reply = recorded(name)
    for listed in events_in(reply):
        fake.add(listed)
        ticker, rows = listed["event_ticker"], listed["markets"]
        if "event" in reply:
            fake.routes[f"/events/{ticker}"] = reply
        for seed in range(4):
            shuffled = random.Random(seed).sample(rows, len(rows))
            labels = tuple(row.get("yes_sub_title", row["ticker"]) for row in shuffled)
            listing = await kalshi.find(Event(listed["title"], labels, market_ticker=ticker))
            assert listing.book.exclusive == listed["mutually_exclusive"]
            for read in zip(shuffled, listing.quotes(), listing.results(), strict=True):
                assert_reads_as(*read)
        for row in rows:
            listing = await kalshi.find(await kalshi.describe(row["ticker"]))
            assert len(listing.book.markets) == len(rows)
            assert_reads_as(row, listing.quotes()[0], listing.results()[0])


async def test_temperature_tails_are_told_apart_by_strike_type(served, recorded):
    fake, kalshi = served
    fake.add(*events_in(recorded("event_range_buckets_weather")))
    spans = {row.label: row.span for row in (await kalshi.book("KXHIGHLAX-26SEP05")).markets}
    assert spans["72° or below"] == Span(high=73, includes_high=False)
    assert spans["79° to 80°"] == Span(79, 80)
    assert spans["81° or above"] == Span(low=80, includes_low=False)


async def test_a_market_whose_event_is_missing_still_brings_its_siblings(served, recorded):
    fake, kalshi = served
    fake.add(*events_in(recorded("markets_fed_decision")))
    fake.events.clear()
    book = await kalshi.book("KXFEDDECISION-26SEP-H0")
    assert (len(book.markets), book.exclusive) == (5, None)


async def test_a_parlay_is_skipped_whatever_its_ticker(served, recorded):
    fake, kalshi = served
    parlay = recorded("market_combo")
    renamed = {**parlay, "ticker": "KXCOMBO-1-A", "event_ticker": "KXCOMBO-1"}
    fake.add(*events_in({"markets": [parlay, renamed]}))
    assert await kalshi.book(parlay["ticker"]) is None
    assert await kalshi.book(renamed["ticker"]) is None
