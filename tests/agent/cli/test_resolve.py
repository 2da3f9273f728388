import json
from pathlib import Path

from tests.support.gcs import gcs  # noqa: F401


def test_a_file_resolves_once_and_can_void_a_result(moorline, examples):
    history = examples / "resolved.jsonl"
    moorline("predict", history)
    first, again = (moorline("resolve", "--from", history) for _ in range(2))
    count = first.out.split()[0]
    assert (first.status, first.out) == (0, f"{count} outcomes decided.\n")
    assert again.out == f"0 outcomes decided, {count} already known.\n"

    row = json.loads(history.read_text().splitlines()[0])
    void = row | {"resolved_outcome": None, "market_outcome": {"Yes": 0.5}}
    Path("more.jsonl").write_text(
        "\n".join([json.dumps(void), "{", json.dumps(row | {"title": "?"})])
    )
    more = moorline("resolve", "--from", "more.jsonl")
    assert (more.status, "more.jsonl:2" in more.err) == (1, True)
    assert more.out.startswith("2 outcomes decided, 2 corrected. No forecast is logged for 2 ")


def test_a_file_without_answers_is_refused(moorline, examples):
    result = moorline("resolve", "--from", examples / "events.jsonl")
    assert (result.status, "has no event with a resolved_outcome" in result.err) == (1, True)


def test_explain_finds_what_another_instance_forecast(moorline, monkeypatch, tmp_path, gcs):  # noqa: F811
    (reply,) = moorline("predict", "Will the ferry run?").objects
    monkeypatch.setenv("MOORLINE_HOME", str(tmp_path / "elsewhere"))
    assert "Will the ferry run?" in moorline("explain", reply["id"]).out
    assert "or the bucket" in moorline("explain", "ffff").err
