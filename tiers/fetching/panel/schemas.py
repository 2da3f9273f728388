"""What a model may say, and the strict JSON schema that asks for it."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from tiers.fetching.panel.prompts import MOST_LISTED
from tiers.fetching.panel.question import Question

Schema = dict[str, Any]


class Chance(Struct):
    outcome: str
    probability: float


class Quantiles(Struct):
    p01: float
    p10: float
    p25: float
    p50: float
    p75: float
    p90: float
    p99: float


LEVELS = tuple(int(name[1:]) / 100 for name in Quantiles.__struct_fields__)


class Figure(Struct):
    outcome: str
    written: Annotated[str, Meta(description="Copied from the finding: 48.5, 2.10, +150 or 5/2.")]


class Reported(Struct):
    finding: int
    by: Annotated[str, Meta(description="The pollster or bookmaker.")]
    date: Annotated[str, Meta(description="YYYY-MM-DD, or empty.")]
    figures: list[Figure]
    sample_size: Annotated[int, Meta(description="0 for odds, or if not stated.")] = 0


class Reply(Struct):
    """Every field that a member or the judge can be asked for. Only the forecast is essential."""

    audit: Annotated[str, Meta(description="Any anchoring or shared error that you found.")] = ""
    date_check: Annotated[
        str, Meta(description="When the event happens, and whether that is before now.")
    ] = ""
    tally_check: Annotated[
        str,
        Meta(
            description="Where votes or counts matter, each side's count: a 6-3 ruling is 3 for "
            "the side that lost. Otherwise empty."
        ),
    ] = ""
    base_rate: Annotated[str, Meta(description="How often such things happen.")] = ""
    evidence_for: Annotated[list[str], Meta(description="For the likeliest outcome.")] = []
    evidence_against: list[str] = []
    doubts: list[str] = []
    decided_on: Annotated[
        str, Meta(description="YYYY-MM-DD if the result is already known. Otherwise empty.")
    ] = ""
    grade: Annotated[
        str,
        Meta(
            description="decisive: findings report the result. grounded: findings bear directly "
            "on it. speculative: neither.",
            extra_json_schema={"enum": ["decisive", "grounded", "speculative"]},
        ),
    ] = ""
    cites: Annotated[
        list[int], Meta(description="The number of every finding that the grade rests on.")
    ] = []
    probabilities: list[Chance] = []
    others: float | msgspec.UnsetType = msgspec.UNSET
    quantiles: Quantiles | msgspec.UnsetType = msgspec.UNSET
    rationale: Annotated[str, Meta(description="One or two sentences for the reader.")] = ""
    search: Annotated[
        str, Meta(description="One web search that would settle a doubt, or empty.")
    ] = ""
    polls: Annotated[
        list[Reported], Meta(description="Polls on this question in the findings, in percent.")
    ] = []
    odds: Annotated[
        list[Reported], Meta(description="Bookmakers' odds on this question in the findings.")
    ] = []


def member_schema(question: Question, *, figures: bool) -> Schema:
    return _asking_for(
        *("date_check", "tally_check", "base_rate", "evidence_for", "evidence_against"),
        *("decided_on", "grade", "cites", *_forecast(question), "rationale"),
        *(("polls", "odds") if figures else ()),
    )


def judge_schema(question: Question) -> Schema:
    belief = ("evidence_for", "evidence_against", "doubts")
    return _asking_for("audit", *belief, *_forecast(question), "search")


def _forecast(question: Question) -> tuple[str, ...]:
    if question.axis:
        return ("quantiles",)
    is_long = len(question.facts.outcomes) > MOST_LISTED
    return ("probabilities", "others") if is_long else ("probabilities",)


def _asking_for(*names: str) -> Schema:
    return _closed({name: _FIELDS[name] for name in names})


def _closed(properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _strict(node: Schema, definitions: Schema) -> Schema:
    """`node` in the subset that every vendor takes: no references, defaults or optional keys."""
    if "$ref" in node:
        properties = definitions[node["$ref"].rpartition("/")[2]]["properties"]
        return _closed({name: _strict(part, definitions) for name, part in properties.items()})
    kept = {key: value for key, value in node.items() if key != "default"}
    return kept | {"items": _strict(node["items"], definitions)} if "items" in node else kept


_WHOLE = msgspec.json.schema(Reply)
_FIELDS: Schema = _strict(_WHOLE, _WHOLE["$defs"])["properties"]
