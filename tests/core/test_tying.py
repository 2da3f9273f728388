import pytest

from core.event import Event
from core.market import Book, Market, Tie
from core.tying import tie

GAME = Book(
    "kalshi",
    (Market("Milwaukee", id="GAME-1-MIL"), Market("Pittsburgh", id="GAME-1-PIT")),
    id="GAME-1",
    title="Milwaukee vs Pittsburgh",
)
SOLE = Book("kalshi", GAME.markets[:1], id="GAME-1")


def quoted(*labels):
    return Book("quoted", tuple(map(Market, labels)))


def ties(book, title="Who wins?", **fields):
    listing = tie(Event(title, **fields), book)
    return listing and listing.ties


@pytest.mark.parametrize(
    "outcomes", [("Pittsburgh Pirates", "milwaukee"), ("PIT", "MIL"), ("GAME-1-PIT", "GAME-1-MIL")]
)
def test_outcomes_tie_by_label_suffix_or_ticker(outcomes):
    assert ties(GAME, outcomes=outcomes) == (Tie(1), Tie(0))


def test_a_market_is_tied_once_and_strangers_not_at_all():
    assert ties(GAME, outcomes=("MIL", "Milwaukee", "Boston")) == (None, Tie(0), None)
    assert ties(GAME, outcomes=("Boston", "Denver")) is None


def test_one_range_in_other_words_ties():
    assert ties(quoted("Above 6", "At least 6"), outcomes=("6+", "6")) == (Tie(1), None)


def test_a_number_is_not_a_ticker_suffix():
    totals = Book(
        "kalshi", (Market("Over 1.5", id="TOTAL-1-2"), Market("Over 2.5", id="TOTAL-1-3"))
    )
    assert ties(totals, outcomes=("2", "3")) is None


def test_yes_is_the_market_that_the_ticker_names_in_either_order():
    assert ties(GAME, market_ticker="GAME-1-PIT") == (Tie(1), Tie(1, True))
    assert ties(GAME, market_ticker="GAME-1-PIT", outcomes=("No", "Yes")) == (Tie(1, True), Tie(1))


def test_yes_and_no_take_their_own_markets_or_flip_the_other():
    assert ties(quoted("No", "Yes")) == (Tie(1), Tie(0))
    assert ties(quoted("yes")) == (Tie(0), Tie(0, True))
    assert ties(quoted("No")) == (Tie(0, True), Tie(0))
    assert ties(quoted("No"), outcomes=("Yes",)) == (Tie(0, True),)


def test_a_sole_market_is_yes_unless_the_ticker_names_another():
    assert ties(SOLE) == (Tie(0), Tie(0, True))
    assert ties(SOLE, market_ticker="GAME-1-PIT") is None


@pytest.mark.parametrize(
    "fields",
    [
        {"title": "Will Pittsburgh win?"},
        {"title": "Will Pittsburgh beat Milwaukee?"},
        {"title": "Milwaukee vs Pittsburgh", "subtitle": "Pittsburgh"},
        {"title": "Milwaukee vs Pittsburgh", "rules": "If Pittsburgh wins at Milwaukee, Yes."},
    ],
)
def test_yes_is_the_one_market_that_the_words_name(fields):
    assert ties(GAME, **fields) == (Tie(1), Tie(1, True))


@pytest.mark.parametrize(
    "title",
    [
        "Milwaukee vs Pittsburgh",
        "Will Pittsburgh lose?",
        "Will Pittsburgh not win?",
        "Will Pittsburgh win by over 2.5 runs?",
        "Will Milwaukee or Pittsburgh win?",
        "Will it rain?",
    ],
)
def test_words_that_name_no_single_market_tie_nothing(title):
    assert ties(GAME, title) is None


def test_a_mention_is_of_the_longest_label_and_never_of_a_bare_number():
    assert ties(quoted("New York", "New York City"), "Will New York City win?")[0] == Tie(1)
    assert ties(quoted("0", "1"), "Will a judge dissent on May 1?") is None


def test_a_lone_label_ties_to_the_sole_market_of_its_own_ticker():
    assert ties(SOLE, outcomes=("By May 26",), market_ticker="GAME-1") == (Tie(0),)
    assert ties(SOLE, outcomes=("By May 26",), market_ticker="OTHER-2") is None


@pytest.mark.parametrize("outcomes", [("Yes", "No"), ("Yes",), ("No",)])
def test_an_unlisted_ticker_is_not_tied_to_a_sibling_labelled_yes(outcomes):
    book = Book("kalshi", (Market("Yes", id="BILL-1-JUN"),), id="BILL-1")
    assert ties(book, outcomes=outcomes, market_ticker="BILL-1-JUN")
    assert ties(book, outcomes=outcomes, market_ticker="BILL-1-DEC") is None
