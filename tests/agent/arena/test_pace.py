import asyncio
from datetime import UTC, datetime, timedelta

from jobs.arena.pace import Pace


def in_minutes(minutes):
    return datetime.now(UTC) + timedelta(minutes=minutes)


def test_no_minute_is_over_the_limit_and_first_answers_go_ahead():
    loop, sent = asyncio.new_event_loop(), []
    now = 0.0
    loop.time = lambda: now

    async def send(kind, wait):
        await wait
        sent.append((now, kind))

    async def run():
        nonlocal now
        pace, later = Pace(120), in_minutes(600)
        waits = [("other", pace.other(later)) for _ in range(100)]
        waits += [("first", pace.first_answer(later)) for _ in range(100)]
        waits += [("urgent", pace.first_answer(in_minutes(5)))]
        sending = asyncio.gather(*(send(*pair) for pair in waits))
        while not sending.done():
            await asyncio.sleep(0)
            now += 0.05

    loop.run_until_complete(run())
    loop.close()
    paced = [(at, kind) for at, kind in sent if kind != "urgent"]
    assert all(b - a >= 60 for (a, _), (b, _) in zip(paced, paced[120:], strict=False))
    assert [kind for _, kind in paced[20:121]].count("first") == 100
    assert next(at for at, kind in sent if kind == "urgent") < 1
