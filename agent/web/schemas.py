"""The OpenAPI description. Requests are read by `agent.request`, which accepts more than this."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, json

from agent.reply import Reply
from agent.request import MAX_OUTCOMES, MAX_TITLE_CHARS
from agent.web.responses import Refusal
from core.event import Article

_REF = "#/components/schemas/{name}"
_Labels = Annotated[list[str], Meta(max_length=MAX_OUTCOMES)] | None


class Prices(Struct):
    """One market's book, in dollars or in cents; the unit is detected for each event."""

    yes_bid: float | None = None
    yes_ask: float | None = None
    no_bid: float | None = None
    no_ask: float | None = None
    last_price: float | None = None
    yes_bid_size: float | None = None
    yes_ask_size: float | None = None
    volume: float | None = None
    volume_24h: float | None = None


class Question(Struct):
    """An event to forecast. Only `title` is required, and unknown fields are ignored."""

    title: Annotated[str, Meta(min_length=1, max_length=MAX_TITLE_CHARS)]
    outcomes: Annotated[_Labels, Meta(description="Distinct labels; Yes and No if absent.")] = None
    markets: Annotated[_Labels, Meta(description="Another name for `outcomes`.")] = None
    market_stats: dict[str, Prices | float | None] | None = None
    event_id: str | None = None
    event_ticker: str | None = None
    market_ticker: str | None = None
    subtitle: str | None = None
    description: str | None = None
    category: str | None = None
    rules: str | None = None
    close_time: datetime | None = None
    as_of: Annotated[datetime | None, Meta(description="Use nothing known later.")] = None
    mutually_exclusive: bool | None = None
    venue: str | None = None
    underlying_price: float | None = None
    sources: list[Article] | None = None


class Health(Struct):
    status: Literal["ok"]
    version: str


EXAMPLES: dict[str, dict[str, Any]] = {
    "with prices": {
        "title": "Who will win the harbour regatta?",
        "outcomes": ["Albatross", "Petrel", "Skua"],
        "mutually_exclusive": True,
        "market_stats": {
            "Albatross": {"yes_bid": 0.58, "yes_ask": 0.61, "volume": 12000},
            "Petrel": {"yes_bid": 0.27, "yes_ask": 0.30, "volume": 8000},
            "Skua": {"yes_bid": 0.04, "yes_ask": 0.35, "volume": 40},
        },
    },
    "by Kalshi ticker": {
        "event_ticker": "KXHIGHNY-27JUL04",
        "market_ticker": "KXHIGHNY-27JUL04",
        "title": "Highest temperature in NYC on Jul 4, 2027?",
        "category": "Climate and Weather",
        "close_time": "2027-07-05T04:59:00Z",
        "outcomes": ["84° or below", "85° to 86°", "87° to 88°", "89° or above"],
    },
    "leaderboard form, in cents": {
        "event_id": "ferry-strike",
        "title": "Will the ferry strike end this week?",
        "markets": ["Yes", "No"],
        "market_stats": {"Yes": {"last_price": 64, "yes_ask": 65, "no_ask": 37}},
    },
}


def _ref(kind: type) -> dict[str, str]:
    return {"$ref": _REF.format(name=kind.__name__)}


def _content(description: str, schema: object, **extra: object) -> dict[str, object]:
    media = {"application/json": {"schema": schema, **extra}}
    return {"description": description, "content": media}


def _forecasting(body: dict[str, object], answer: dict[str, object]) -> dict[str, Any]:
    refusals = {
        "400": "The body is not JSON.",
        "401": "The token is missing or wrong.",
        "403": "No token is set, and the request came through another site.",
        "408": "The body did not arrive within the deadline.",
        "413": "The body is too large.",
        "422": "The field that the error names cannot be used.",
    }
    return {
        "security": [{"token": []}, {"predict_token": []}],
        "requestBody": body | {"required": True},
        "responses": {"200": answer}
        | {status: _content(text, _ref(Refusal)) for status, text in refusals.items()},
    }


HEALTH = {"security": [], "responses": {"200": _content("The server is up.", _ref(Health))}}
PREDICT = _forecasting(
    _content(
        "The event.",
        _ref(Question),
        examples={name: {"value": event} for name, event in EXAMPLES.items()},
    ),
    _content("The forecast.", _ref(Reply)),
)
BATCH = _forecasting(
    _content(
        "The events.", {"type": "array", "items": _ref(Question)}, example=list(EXAMPLES.values())
    ),
    _content(
        "One entry for each event, in order.",
        {"type": "array", "items": {"oneOf": [_ref(Reply), _ref(Refusal)]}},
    ),
)


def shared_parts() -> dict[str, Any]:
    """What the routes' descriptions refer to."""
    _, schemas = json.schema_components([Question, Reply, Refusal, Health], ref_template=_REF)
    schemes = {
        "token": {"type": "http", "scheme": "bearer", "description": "MOORLINE_TOKEN"},
        "predict_token": {
            "type": "apiKey",
            "in": "query",
            "name": "token",
            "description": "MOORLINE_PREDICT_TOKEN",
        },
    }
    return {
        "components": {"schemas": schemas, "securitySchemes": schemes},
        "security": [{"token": []}],
    }
