"""The service as it is deployed: both tokens set, and two workers."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.server import running_server

MAIN, PREDICT = "main-s3cret", "predict+s3cret=="
RAIN = {"title": "Will it rain?"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    env = {"MOORLINE_TOKEN": MAIN, "MOORLINE_PREDICT_TOKEN": PREDICT}
    with running_server(tmp_path_factory.mktemp("tokens"), env, workers=2) as server:
        yield server


@pytest.mark.parametrize(
    ("query", "headers", "forecasts", "reads"),
    [
        ("", bearer(MAIN) | {"Host": "agent.example"}, 200, 200),
        ("", bearer(PREDICT), 200, 401),
        (f"?token={PREDICT}", {}, 200, 401),
        (f"?x=1&token={quote(PREDICT)}", {}, 200, 401),
        (f"?token={MAIN}", {}, 401, 401),
        ("?token=%ff", bearer("é"), 401, 401),
        ("?token=", bearer(""), 401, 401),
        ("", {}, 401, 401),
    ],
)
def test_what_each_token_opens(server, query, headers, forecasts, reads):
    assert server.post(f"/predict{query}", RAIN, headers).status == forecasts
    assert server.post(f"/predict/batch{query}", [RAIN], headers).status == forecasts
    for path in ("/metrics", "/docs", "/openapi.json"):
        assert server.get(path + query, headers).status == reads
    assert server.get(f"/health{query}", headers).status == 200


def test_metrics_add_up_across_workers(server):
    def forecasts(_=None):
        text = server.get("/metrics", bearer(MAIN)).text
        return sum(map(float, re.findall(r"^moorline_forecasts_total\S+ (\S+)", text, re.M)))

    before = forecasts()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: server.post("/predict", RAIN, bearer(MAIN)), range(40)))
        assert set(pool.map(forecasts, range(8))) == {before + 40}


def test_logs_are_json_and_hold_no_token(server):
    answered = server.post(f"/predict?token={PREDICT}", RAIN).json()["id"]
    server.get(f"/{MAIN}?token={quote(PREDICT)}")
    server.post(f"/predict?token={PREDICT}", {"title": "?", "outcomes": [MAIN, MAIN]})
    log = server.log_file.read_text()
    records = [json.loads(line) for line in log.splitlines()]
    assert any(record.get("id") == answered for record in records)
    assert {"gunicorn.error", "uvicorn.error"} <= {record.get("logger") for record in records}
    assert "s3cret" not in log
