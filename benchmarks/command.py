"""Speed of the command and the ledger, offline, on made-up yes/no events.

Usage: python benchmarks/command.py
"""

import asyncio
import json
import os
import random
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from msgspec.structs import replace

from core.forecast import Forecast
from ledger.store import Ledger

EVENTS = 15_000
WRITERS = 64


def run(home: Path, *arguments: str) -> tuple[float, bytes]:
    """The median seconds of three runs, start-up included, and what the last one printed."""
    environment = os.environ | {"MOORLINE_HOME": str(home), "MOORLINE_SOURCES": "none"}
    times = []
    for _ in range(3):
        started = perf_counter()
        out = subprocess.check_output([sys.executable, "-m", "agent", *arguments], env=environment)
        times.append(perf_counter() - started)
    return median(times), out


def made_up(number: int) -> str:
    cents = random.Random(number).randint(3, 95)
    stats = {"Yes": {"yes_bid": cents, "yes_ask": cents + 2, "volume": number}}
    return json.dumps({"title": f"Will thing {number} happen?", "market_stats": stats}) + "\n"


async def records_a_second(ledger: Ledger, forecast: Forecast, writers: int) -> float:
    numbers = iter(range(EVENTS))

    async def write() -> None:
        for number in numbers:
            await ledger.record(replace(forecast, id=f"w{writers}-{number:06}"))

    started = perf_counter()
    await asyncio.gather(*(write() for _ in range(writers)))
    return EVENTS / (perf_counter() - started)


def main() -> None:
    with TemporaryDirectory() as folder:
        home = Path(folder)
        print(f"--help: {run(home, '--help')[0]:.2f} s")
        (home / "events.jsonl").write_text("".join(map(made_up, range(EVENTS))))
        seconds, out = run(home, "predict", str(home / "events.jsonl"))
        print(f"predict, ledger on: {EVENTS / seconds:,.0f} events/s")
        with closing(Ledger(home)) as ledger:
            print(f"ledger: {ledger.file.stat().st_size / (3 * EVENTS):,.0f} bytes a forecast")
            forecast = ledger.get(json.loads(out.splitlines()[0])["id"])
            assert forecast is not None
            for writers in (1, WRITERS):
                rate = asyncio.run(records_a_second(ledger, forecast, writers))
                print(f"ledger, {writers} at a time: {rate:,.0f} records/s")


if __name__ == "__main__":
    main()
